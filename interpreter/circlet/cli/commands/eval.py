from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from circlet.cli.data_options import data_files, data_options
from circlet.cli.options import (
    PATH,
    Number,
    TakesNumbers,
    input_options,
    json_option,
    target_option,
)
from circlet.cli.progress import progress_bar
from circlet.cli.reports import check_page, html_option, print_report
from circlet.data.formats.labels import read_labels
from circlet.data.options import InputOptions
from circlet.data.roles import Keys
from circlet.interpreter import Interpreter
from circlet.workbench.pages.evaluation import summary, tables, write_evaluation_page
from circlet.workbench.quality.evaluate import evaluate


def _gate(name: str, figure: str) -> Callable[[Any], Any]:
    told = f"Exit with status 1 if the {figure} is below X."
    return click.option(f"--min-{name}", type=Number(0, 1), metavar="X", help=told)


@click.command("eval", cls=TakesNumbers)
@click.argument("model", type=PATH)
@click.argument("data", nargs=-1, required=True)
@click.option("--labels", type=PATH, metavar="FILE", help="The classes' names, in order.")
@click.option("--output", metavar="NAME", help="Judge only this output, by name or position.")
@click.option("--masks", type=PATH, metavar="DIR", help="The true masks of a folder's pictures.")
@click.option("--anomalies", is_flag=True, help="Give the AUC of the reconstruction error.")
@_gate("accuracy", "top-1 or pixel accuracy")
@_gate("iou", "mean IoU")
@_gate("auc", "AUC")
@html_option
@data_options
@input_options
@target_option()
@json_option
def command(
    model: Path,
    data: tuple[str, ...],
    labels: Path | None,
    output: str | None,
    masks: Path | None,
    anomalies: bool,
    min_accuracy: float | None,
    min_iou: float | None,
    min_auc: float | None,
    html: Path | None,
    keys: Keys,
    limit: int | None,
    jobs: int,
    dask: str | None,
    options: InputOptions,
    target: str,
    as_json: bool,
) -> None:
    """Measure accuracy or error over a data set.

    DATA is a folder with a subfolder for each class, or an .npz, .npy, .csv or .h5 file; or the
    inputs of one sample, as for `circlet run`.

    \b
    Examples:
      circlet eval model.tflite photos --labels labels.txt --jobs 4 --html matrix.html
      circlet eval model.tflite mnist.npz --input x_test --range 0,1 --min-accuracy 0.9
      circlet eval model.tflite log.csv --columns accX,accY,accZ --hop 25
    """
    names = read_labels(labels) if labels else ()
    net = Interpreter(model, target=target)
    check_page(html, data_files([model, labels, masks], data, net.inputs, keys))
    with progress_bar("Evaluating") as report:
        result = evaluate(
            net,
            data,
            options,
            keys=replace(keys, masks=masks),
            labels=names,
            output=output,
            anomalies=anomalies,
            limit=limit,
            jobs=jobs,
            dask=dask,
            report=report,
        )
    if html:
        write_evaluation_page(html, f"{model.name} on {Path(data[0]).absolute().name}", result)
    print_report(result, summary(result), tables(result), as_json)
    for name, least in {"accuracy": min_accuracy, "iou": min_iou, "auc": min_auc}.items():
        if least is not None and name not in result.figures:
            raise click.ClickException(f"--min-{name} cannot be checked: there is no such figure")
        if least is not None and not result.figures[name] >= least:
            raise click.ClickException(f"{result.figures[name]:g} is below --min-{name} {least:g}")
