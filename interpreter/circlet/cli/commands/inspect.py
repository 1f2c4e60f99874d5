from dataclasses import asdict
from pathlib import Path

import click

from circlet.cli.options import PATH, json_option
from circlet.cli.sections import print_report
from circlet.cli.terminal import print_json
from circlet.files.access import check_destination
from circlet.workbench.inspection import inspect_model
from circlet.workbench.pages.inspection import contents, problems, summary, write_inspection_page
from circlet.workbench.targets import TARGETS


@click.command("inspect")
@click.argument("model", type=PATH)
@click.option(
    "--target",
    "targets",
    type=click.Choice(list(TARGETS)),
    multiple=True,
    help="List the operators that this runtime lacks. May be repeated.",
)
@click.option("--html", type=PATH, metavar="FILE", help="Also write a page, with the arena plot.")
@json_option
def command(model: Path, targets: tuple[str, ...], html: Path | None, as_json: bool) -> None:
    """Show what a model holds and needs, even if it cannot run.

    \b
    Example:
      circlet inspect model.tflite --target tflite-micro --html model.html
    """
    if html:
        check_destination(html, [model])
    found = inspect_model(model, targets)
    if html:
        write_inspection_page(html, model.name, found)
    if as_json:
        print_json(asdict(found))
    else:
        print_report(summary(found), [*problems(found), *contents(found)])
