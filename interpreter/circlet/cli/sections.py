"""A summary with tables below it, on the terminal."""

from collections.abc import Iterable, Mapping

from circlet.cli.terminal import print_table, say
from circlet.workbench.pages.sections import Section


def print_report(summary: Mapping[str, str], sections: Iterable[Section]) -> None:
    width = max(map(len, summary))
    for name, text in summary.items():
        say(f"{name:{width}}  {text}")
    for _, headings, rows in sections:
        if rows:
            say("")
            print_table(headings, rows)
