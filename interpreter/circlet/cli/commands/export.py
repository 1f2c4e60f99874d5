from pathlib import Path

import click

from circlet.cli.device_options import device_options
from circlet.cli.options import (
    PATH,
    TakesNumbers,
    atol_option,
    each_option,
    input_options,
    json_option,
    random_options,
    stream_options,
)
from circlet.cli.reports import print_report
from circlet.data.options import InputOptions
from circlet.workbench.firmware.export import RANDOM_RUNS, export_model
from circlet.workbench.stream import Stream


@click.command("export", cls=TakesNumbers)
@click.argument("model", type=PATH)
@click.argument("inputs", nargs=-1, metavar="[INPUT...]")
@click.option("-o", "--output", type=PATH, required=True, metavar="DIR", help="A new folder.")
@click.option("--name", metavar="NAME", help="Starts each file and symbol; by default the model's.")
@device_options
@click.option("--arena", type=click.IntRange(1), metavar="BYTES", help="In place of the estimate.")
@atol_option
@click.option(
    "--samples",
    "limit",
    type=click.IntRange(1),
    metavar="N",
    help=f"Keep only the first N runs; {RANDOM_RUNS} random ones by default.",
)
@input_options
@each_option
@random_options
@stream_options
@json_option
def command(
    model: Path,
    inputs: tuple[str, ...],
    output: Path,
    name: str | None,
    target: str,
    cpu: str,
    arena: int | None,
    atol: float | None,
    limit: int | None,
    options: InputOptions,
    each: bool,
    seed: int | None,
    stream: Stream | None,
    as_json: bool,
) -> None:
    """Write the C++ files of a tflite-micro project, with a self-test.

    Give each INPUT as for `circlet run`. Without any, the self-test has random ones.

    \b
    Example:
      circlet export model.tflite photo.jpg --target cmsis-nn -o firmware
    """
    result = export_model(
        *(model, inputs, output, options),
        name=name,
        target=target,
        cpu=cpu,
        arena=arena,
        tolerance=atol,
        limit=limit,
        seed=seed,
        stream=stream,
        each=each,
    )
    summary = {
        "Files": " ".join(result.files),
        "Model": f"{result.model_bytes:,} bytes",
        "Operators": ", ".join(result.operators),
        "Arena": f"{result.arena_bytes:,} bytes for {target} on {cpu}",
        "Golden runs": f"{result.runs:,}, with {result.golden_bytes:,} bytes",
    }
    print_report(result, summary, [], as_json)
