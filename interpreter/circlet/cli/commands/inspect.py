from pathlib import Path

import click

from circlet.cli.options import PATH, json_option
from circlet.cli.reports import check_page, html_option, print_report
from circlet.targets import TARGETS
from circlet.workbench.inspection import inspect_model, optimized_graphs
from circlet.workbench.pages.inspection import contents, problems, summary, write_inspection_page


@click.command("inspect")
@click.argument("model", type=PATH)
@click.option(
    "--target",
    "targets",
    type=click.Choice(list(TARGETS)),
    multiple=True,
    help="List the operators that this runtime lacks. May be repeated.",
)
@click.option(
    "--optimized",
    is_flag=True,
    help="Print only the graph that circlet will run, after its rewrites.",
)
@html_option
@json_option
def command(
    model: Path, targets: tuple[str, ...], optimized: bool, html: Path | None, as_json: bool
) -> None:
    """Show what a model holds and needs, even if it cannot run.

    \b
    Example:
      circlet inspect model.tflite --target tflite-micro --html model.html
    """
    if optimized:
        if targets or html or as_json:
            raise click.UsageError("--optimized goes with no other option")
        click.echo(optimized_graphs(model))
        return
    check_page(html, [model])
    found = inspect_model(model, targets)
    if html:
        write_inspection_page(html, model.name, found)
    print_report(found, summary(found), [*problems(found), *contents(found)], as_json)
