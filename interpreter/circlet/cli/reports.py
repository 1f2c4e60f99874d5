"""The result of a job: as JSON or as a summary with tables, and as a page."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from circlet.cli.options import PATH
from circlet.cli.terminal import print_json, print_table, say
from circlet.data.formats.access import check_destination
from circlet.workbench.pages.sections import Section

html_option = click.option(
    "--html", type=PATH, metavar="FILE.html", help="Also write one page, with a chart."
)


def check_page(path: Path | None, sources: Iterable[object]) -> None:
    if path:
        check_destination(path, sources, (".html", ".htm"))


def print_report(
    result: Any, summary: Mapping[str, str], sections: Iterable[Section], as_json: bool
) -> None:
    """`result` is a dataclass."""
    if as_json:
        print_json(asdict(result))
        return
    width = max(map(len, summary))
    for name, text in summary.items():
        say(f"{name:{width}}  {text}")
    for _, headings, rows in sections:
        if rows:
            say("")
            print_table(headings, rows)
