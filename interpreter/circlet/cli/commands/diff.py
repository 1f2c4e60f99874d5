import sys
from pathlib import Path

import click

from circlet.cli.data_options import data_files, data_options
from circlet.cli.options import (
    PATH,
    TakesNumbers,
    input_options,
    json_option,
    random_options,
    resizable_option,
    target_option,
)
from circlet.cli.progress import progress_bar
from circlet.cli.reports import check_page, html_option, print_report
from circlet.data.formats.labels import read_labels
from circlet.data.formats.printouts import TEXT_SUFFIXES
from circlet.data.options import InputOptions
from circlet.data.roles import Keys
from circlet.interpreter import Interpreter
from circlet.model.package import MANIFEST
from circlet.settings import DEFAULT_TARGET
from circlet.workbench.pages.diff import summary, tables, write_diff_page
from circlet.workbench.quality.device import DeviceDiff, diff_device
from circlet.workbench.quality.diff import ModelDiff, diff_models


@click.command("diff", cls=TakesNumbers)
@click.argument("first", type=PATH, metavar="A")
@click.argument("inputs", nargs=-1, metavar="B [DATA | INPUT...]")
@click.option("--labels", type=PATH, metavar="FILE", help="Rank the output with these classes.")
@click.option("--tolerance", type=float, metavar="X", help="Allowed in a device's stored values.")
@click.option("--signature", metavar="KEY", help="The entry point that a device ran.")
@html_option
@random_options
@data_options
@input_options
@resizable_option
@target_option(
    f"The runtime (default {DEFAULT_TARGET}). Give two to compare them on one model.",
    default=[DEFAULT_TARGET],
    multiple=True,
)
@json_option
def command(
    first: Path,
    inputs: tuple[str, ...],
    labels: Path | None,
    tolerance: float | None,
    signature: str | None,
    html: Path | None,
    seed: int | None,
    keys: Keys,
    limit: int | None,
    jobs: int,
    dask: str | None,
    options: InputOptions,
    resizable: bool,
    target: tuple[str, ...],
    as_json: bool,
) -> None:
    """Compare two versions of a model, layer by layer.

    A is the reference. B is a model, or a device's tensors in a folder or a log. DATA is as for
    `circlet eval`, and INPUTs are as for `circlet run`.

    \b
    Examples:
      circlet diff float.tflite int8.tflite photos --range 0,1 --html layers.html
      circlet diff float.tflite int8.tflite --random --samples 100
      circlet diff int8.tflite device_dump
      circlet diff int8.tflite --target tflite-micro --target cmsis-nn --random
    """
    second, inputs = _second_and_inputs(first, inputs, target)
    is_log = second.suffix.lower() in TEXT_SUFFIXES
    is_dump = not (second / MANIFEST).exists() if second.is_dir() else is_log
    if is_dump and (keys != Keys() or labels or limit or jobs > 1 or dask):
        raise click.UsageError("a dump holds one run, so the options for data sets do not apply")
    if not is_dump and (tolerance, signature, resizable) != (None, None, False):
        raise click.UsageError(
            "--tolerance, --signature and --resizable are for a folder, and B is a model"
        )
    net = Interpreter(first, target=target[0], resizable=resizable)
    check_page(html, data_files([first, second, labels], inputs, net.inputs, keys))
    result: ModelDiff | DeviceDiff
    if is_dump:
        result = diff_device(
            net, second, inputs, options, signature=signature, seed=seed, tolerance=tolerance
        )
    else:
        with progress_bar("Comparing") as report:
            result = diff_models(
                *(net, Interpreter(second, target=target[-1]), inputs, options),
                seed=seed,
                keys=keys,
                labels=read_labels(labels) if labels else (),
                limit=limit,
                jobs=jobs,
                dask=dask,
                report=report,
            )
    if html:
        title = first.name if first == second else _title(first.absolute(), second.absolute())
        write_diff_page(html, title, result)
    print_report(result, summary(result), tables(result), as_json)
    sys.exit(1 if isinstance(result, DeviceDiff) and result.first_difference else 0)


def _second_and_inputs(
    first: Path, arguments: tuple[str, ...], targets: tuple[str, ...]
) -> tuple[Path, tuple[str, ...]]:
    """With two targets, B may be left out, and is then A."""
    if len(targets) > 2:
        raise click.UsageError("give one --target for A and B, or one for each")
    second = Path(arguments[0]) if arguments else None
    if second and (len(targets) == 1 or _is_model(second, first)):
        return second, arguments[1:]
    if len(targets) == 1:
        raise click.UsageError("give B, or two --target options")
    return first, arguments


def _is_model(path: Path, like: Path) -> bool:
    return path == like or path.suffix.lower() in (".tflite", ".circle", ".cc", ".cpp", ".c", ".h")


def _title(*paths: Path) -> str:
    """Pages get passed on, so they tell no more of a path than is needed."""
    count = 2 if paths[0].name == paths[1].name else 1
    return " against ".join("/".join(path.parts[-count:]) for path in paths)
