import re
from pathlib import Path

import click

from circlet.cli.options import PATH, json_option
from circlet.cli.reports import check_page, html_option, print_report
from circlet.targets import TARGETS
from circlet.workbench.inspection import inspect_model, optimized_graphs
from circlet.workbench.micro.builds import CPUS, TARGETS_WITH_ARENA
from circlet.workbench.pages.inspection import contents, problems, summary, write_inspection_page
from circlet.workbench.verdict import TargetInfo


def _parse_size(context: click.Context, parameter: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d{1,12}(?:\.\d+)?) ?(?:([km])i?)?b?", text.strip().lower())):
        raise click.BadParameter(f"{text!r} is no size, such as 65536, 64k or 1.5M")
    return int(float(match[1]) * {None: 1, "k": 1024, "m": 1024**2}[match[2]])


def _misfit(target: TargetInfo, ram: int) -> str:
    if not target.can_run:
        return f"{target.name} cannot run the model"
    if target.lacks:
        return f"{target.name} would give wrong results"
    if target.name not in TARGETS_WITH_ARENA:
        return ""
    if target.arena_peak_bytes is None:
        return f"{target.name}'s arena is not modelled for this model, so it may not fit"
    excess = target.arena_peak_bytes - ram
    return f"{target.name} needs {excess:,} bytes more than {ram:,}" if excess > 0 else ""


@click.command("inspect")
@click.argument("model", type=PATH)
@click.option(
    "--target",
    "targets",
    type=click.Choice(list(TARGETS)),
    multiple=True,
    help="Say whether this runtime can run the model, and why not. May be repeated.",
)
@click.option(
    "--cpu", type=click.Choice(CPUS), help=f"The core that the arena is for. Default: {CPUS[0]}."
)
@click.option(
    "--ram",
    metavar="SIZE",
    callback=_parse_size,
    help="Exit with 1 unless the model runs in an arena of this size, such as 64k.",
)
@click.option(
    "--optimized",
    is_flag=True,
    help="Print only the graph that circlet will run, after its rewrites.",
)
@html_option
@json_option
def command(
    model: Path,
    targets: tuple[str, ...],
    cpu: str | None,
    ram: int | None,
    optimized: bool,
    html: Path | None,
    as_json: bool,
) -> None:
    """Show what a model holds and needs, even if it cannot run.

    \b
    Example:
      circlet inspect model.tflite --target tflite-micro --html model.html
      circlet inspect model.tflite --target cmsis-nn --cpu cortex-m55 --ram 64k
    """
    if optimized:
        if targets or cpu or ram is not None or html or as_json:
            raise click.UsageError("--optimized goes with no other option")
        click.echo(optimized_graphs(model))
        return
    if (cpu or ram is not None) and not set(targets) & set(TARGETS_WITH_ARENA):
        raise click.UsageError(f"--cpu and --ram need --target {' or '.join(TARGETS_WITH_ARENA)}")
    check_page(html, [model])
    found = inspect_model(model, targets, cpu or CPUS[0])
    if html:
        write_inspection_page(html, model.name, found)
    print_report(found, summary(found), [*problems(found), *contents(found)], as_json)
    if ram is not None and (
        misfits := list(filter(None, (_misfit(t, ram) for t in found.targets)))
    ):
        raise click.ClickException("; ".join(misfits))
