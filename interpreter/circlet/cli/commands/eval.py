from pathlib import Path

import click

from circlet.cli.data_options import data_files, data_options
from circlet.cli.options import PATH, TakesNumbers, input_options, json_option
from circlet.cli.progress import progress_bar
from circlet.cli.reports import check_page, html_option, print_report
from circlet.data.formats.labels import read_labels
from circlet.data.options import InputOptions
from circlet.data.roles import Keys
from circlet.interpreter import Interpreter
from circlet.workbench.pages.evaluation import summary, tables, write_evaluation_page
from circlet.workbench.quality.evaluate import evaluate


@click.command("eval", cls=TakesNumbers)
@click.argument("model", type=PATH)
@click.argument("data", nargs=-1, required=True)
@click.option("--labels", type=PATH, metavar="FILE", help="The classes' names, in order.")
@click.option("--output", metavar="NAME", help="Judge only this output, by name or position.")
@html_option
@data_options
@input_options
@json_option
def command(
    model: Path,
    data: tuple[str, ...],
    labels: Path | None,
    output: str | None,
    html: Path | None,
    keys: Keys,
    limit: int | None,
    jobs: int,
    dask: str | None,
    options: InputOptions,
    as_json: bool,
) -> None:
    """Measure accuracy or error over a data set.

    DATA is a folder with a subfolder for each class, or an .npz, .npy, .csv or .h5 file.

    \b
    Examples:
      circlet eval model.tflite photos --labels labels.txt --jobs 4 --html matrix.html
      circlet eval model.tflite mnist.npz --input x_test --range 0,1
    """
    names = read_labels(labels) if labels else ()
    net = Interpreter(model)
    check_page(html, data_files([model, labels], data, net.inputs, keys))
    with progress_bar("Evaluating") as report:
        result = evaluate(
            net,
            data,
            options,
            keys=keys,
            labels=names,
            output=output,
            limit=limit,
            jobs=jobs,
            dask=dask,
            report=report,
        )
    if html:
        write_evaluation_page(html, f"{model.name} on {Path(data[0]).absolute().name}", result)
    print_report(result, summary(result), tables(result), as_json)
