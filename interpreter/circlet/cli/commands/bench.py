from pathlib import Path

import click

from circlet.cli.data_options import data_files
from circlet.cli.options import (
    PATH,
    Number,
    TakesNumbers,
    each_option,
    input_options,
    json_option,
    random_options,
    resizable_option,
    target_option,
)
from circlet.cli.progress import progress_bar
from circlet.cli.reports import check_page, html_option, print_report
from circlet.data.options import InputOptions
from circlet.errors import ExecutionError
from circlet.interpreter import Interpreter
from circlet.workbench.bench import benchmark
from circlet.workbench.entry_point import EntryPoint
from circlet.workbench.inputs import first_sample
from circlet.workbench.pages.bench import summary, tables, write_benchmark_page


@click.command("bench", cls=TakesNumbers)
@click.argument("model", type=PATH)
@click.argument("inputs", nargs=-1, metavar="[INPUT]...")
@click.option("--threads", type=click.IntRange(1), default=1, metavar="N", help="Default 1.")
@click.option(
    "--seconds",
    type=Number(0, min_open=True),
    default=2.0,
    metavar="S",
    help="Roughly how long to measure (default 2).",
)
@click.option("--signature", metavar="KEY", help="Time this entry point.")
@html_option
@each_option
@random_options
@input_options
@resizable_option
@target_option()
@json_option
def command(
    model: Path,
    inputs: tuple[str, ...],
    threads: int,
    seconds: float,
    signature: str | None,
    html: Path | None,
    each: bool,
    seed: int | None,
    options: InputOptions,
    resizable: bool,
    target: str,
    as_json: bool,
) -> None:
    """Time a model, and each of its operators.

    INPUTs are as for `circlet run`. Without any, the values are random. Of a data set, the first
    sample is timed.

    \b
    Example:
      circlet bench model.tflite --threads 2 --html times.html
    """
    entry = EntryPoint(Interpreter(model, threads, target=target, resizable=resizable), signature)
    net, specs = entry.net, entry.inputs
    seed = seed if inputs else seed or 0
    check_page(html, data_files([model], inputs, specs))
    arrays = first_sample(entry, inputs, options, seed, each)
    try:
        with progress_bar("Timing") as report:
            result = benchmark(net, arrays, seconds, signature, report)
    except ExecutionError as error:
        if seed is None or not specs:
            raise
        raise ExecutionError(f"{error}\nThe inputs were random: give ones that suit it.") from None
    if html:
        write_benchmark_page(html, model.name, result)
    print_report(result, summary(result), tables(result), as_json)
