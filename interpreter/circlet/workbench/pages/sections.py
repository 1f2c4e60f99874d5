"""Tables that the terminal and a page both show."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from circlet.workbench.pages.markup import Markup
from circlet.workbench.pages.page import heading, table

_LISTED = 8


class Section(NamedTuple):
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


def filled_tables(sections: Iterable[Section]) -> Iterator[Markup]:
    for title, headings, rows in sections:
        if rows:
            yield from (heading(title), table(headings, rows))


def first_few(names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED} more" if names[_LISTED:] else ""
    return ", ".join(names[:_LISTED]) + more


def place(subgraph: int, operator: object) -> str:
    """An operator's index, after that of its subgraph unless that is the main one."""
    return f"{subgraph}:{operator}" if subgraph else str(operator)
