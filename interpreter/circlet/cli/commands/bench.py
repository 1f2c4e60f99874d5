from dataclasses import asdict
from pathlib import Path

import click

from circlet.cli.options import PATH, TakesNumbers, input_options, json_option, random_options
from circlet.cli.progress import progress_bar
from circlet.cli.sections import print_report
from circlet.cli.terminal import print_json
from circlet.errors import ExecutionError
from circlet.files.access import check_destination
from circlet.interpreter import Interpreter
from circlet.workbench.bench import benchmark, input_specs
from circlet.workbench.inputs import InputOptions, assign_inputs, read_inputs
from circlet.workbench.pages.bench import summary, tables, write_benchmark_page


@click.command("bench", cls=TakesNumbers)
@click.argument("model", type=PATH)
@click.argument("inputs", nargs=-1, metavar="[INPUT]...")
@click.option("--threads", type=click.IntRange(1), default=1, metavar="N", help="Default 1.")
@click.option(
    "--seconds",
    type=click.FloatRange(0, min_open=True),
    default=2.0,
    metavar="S",
    help="Roughly how long to measure (default 2).",
)
@click.option("--signature", metavar="KEY", help="Time this entry point.")
@click.option("--html", type=PATH, metavar="FILE", help="Also write a page, with a chart.")
@random_options
@input_options
@json_option
def command(
    model: Path,
    inputs: tuple[str, ...],
    threads: int,
    seconds: float,
    signature: str | None,
    html: Path | None,
    seed: int | None,
    options: InputOptions,
    as_json: bool,
) -> None:
    """Time a model, and each of its operators.

    INPUTs are as for `circlet run`. Without any, the values are random.

    \b
    Example:
      circlet bench model.tflite --threads 2 --html times.html
    """
    net = Interpreter(model, threads)
    specs = input_specs(net, signature)
    seed = seed if inputs else seed or 0
    sources = assign_inputs(inputs, specs, seed)
    if html:
        check_destination(html, [model, *sources])
    subgraph = 0 if signature is None else net.signatures[signature].subgraph
    arrays = read_inputs(sources, specs, options.for_model(net.model, subgraph))
    try:
        with progress_bar("Timing") as report:
            result = benchmark(net, arrays, seconds, signature, report)
    except ExecutionError as error:
        if seed is None or not specs:
            raise
        raise ExecutionError(f"{error}\nThe inputs were random: give ones that suit it.") from None
    if html:
        write_benchmark_page(html, model.name, result)
    if as_json:
        print_json(asdict(result))
    else:
        print_report(summary(result), tables(result))
