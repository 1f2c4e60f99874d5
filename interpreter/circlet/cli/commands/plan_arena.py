from pathlib import Path

import click

from circlet.cli.device_options import device_options
from circlet.cli.options import PATH, json_option
from circlet.cli.reports import print_report
from circlet.workbench.firmware.planning import plan_arena


@click.command("plan-arena")
@click.argument("model", type=PATH)
@click.option("-o", "--output", type=PATH, required=True, metavar="FILE", help="The planned model.")
@device_options
@click.option(
    "--in-place/--no-in-place", default=True, help="Whether a kernel may write over its input."
)
@json_option
def command(
    model: Path, output: Path, target: str, cpu: str, in_place: bool, as_json: bool
) -> None:
    """Store a memory plan that makes tflite-micro's arena smaller.

    \b
    Example:
      circlet plan-arena model.tflite -o planned.tflite --target cmsis-nn
    """
    plan = plan_arena(model, output, target=target, cpu=cpu, in_place=in_place)
    summary = {
        "Greedy head": f"{plan.greedy_bytes:,} bytes",
        "Peak in use": f"{plan.peak_bytes:,} bytes",
        "Planned head": f"{plan.planned_bytes:,} bytes",
        "Operators in place": f"{plan.in_place:,}",
        "Whole arena": f"{plan.arena_bytes:,} bytes for {target} on {cpu}",
    }
    print_report(plan, summary, [], as_json)
