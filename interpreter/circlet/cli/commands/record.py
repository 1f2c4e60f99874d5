from pathlib import Path

import click

from circlet.cli.options import (
    PATH,
    TakesNumbers,
    atol_option,
    each_option,
    input_options,
    json_option,
    random_options,
    resizable_option,
    stream_options,
    target_option,
)
from circlet.cli.progress import progress_bar
from circlet.cli.terminal import print_json, say
from circlet.data.options import InputOptions
from circlet.workbench.record import record_case
from circlet.workbench.stream import Stream


@click.command("record", cls=TakesNumbers)
@click.argument("model", type=PATH)
@click.argument("inputs", nargs=-1, metavar="INPUT...")
@click.option("-o", "--output", type=PATH, required=True, metavar="DIR", help="A new folder.")
@atol_option
@input_options
@each_option
@random_options
@stream_options
@resizable_option
@target_option()
@json_option
def command(
    model: Path,
    inputs: tuple[str, ...],
    output: Path,
    atol: float | None,
    options: InputOptions,
    each: bool,
    seed: int | None,
    stream: Stream | None,
    resizable: bool,
    target: str,
    as_json: bool,
) -> None:
    """Save a model with its inputs and results, for `circlet test`.

    Give each INPUT as for `circlet run`.

    \b
    Example:
      circlet record model.tflite photo.jpg --range -1,1 -o cases/photo
    """
    with progress_bar("Recording") as report:
        case = record_case(
            *(model, inputs, output, options),
            seed=seed,
            stream=stream,
            each=each,
            tolerance=atol,
            target=target,
            resizable=resizable,
            report=report,
        )
    runs = len(case.inputs)
    if as_json:
        print_json({"folder": str(output), **case.details})
    else:
        say(f"recorded {runs} run{'s' * (runs != 1)} in {output}")
