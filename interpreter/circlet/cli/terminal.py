"""All that reaches the terminal. Results go to stdout, and everything else to stderr."""

import io
import json
import logging
import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click
import numpy as np

from circlet.data.formats.printable import printable


def say(line: str) -> None:
    click.echo(printable(line))


def print_json(value: Any) -> None:
    click.echo(json.dumps(_plain(value), allow_nan=False))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(heading, overflow="fold") for heading in headings)
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    # In a pipe each row stays on one line, for grep.
    console = Console(width=None if sys.stdout and sys.stdout.isatty() else 1000)
    with console.capture() as capture:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in capture.get().splitlines()))


@contextmanager
def reporting() -> Iterator[None]:
    """Shows circlet's log on stderr while a command runs."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logger, handler = logging.getLogger("circlet"), _Notes()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


class _Notes(logging.Handler):
    has_compiled = False

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        """What a reader says of each file in a folder is said of the first."""
        if record.name != "circlet.inputs" or record.levelno != logging.INFO:
            return True
        remark = record.getMessage().partition(": ")[2].partition(";")[0]
        is_new = remark not in self._said
        self._said.add(remark)
        return is_new

    def emit(self, record: logging.LogRecord) -> None:
        if record.name != "circlet.compile":
            kind = "Warning" if record.levelno >= logging.WARNING else "Note"
            _note(f"{kind}: {printable(record.getMessage())}")
        elif not self.has_compiled:
            self.has_compiled = True
            _note("Note: compiling routines for this CPU; later runs reuse them")


def _note(line: str) -> None:
    # Not click.echo, which would write past a progress bar. Without stderr, print takes stdout.
    if sys.stderr:
        print(line, file=sys.stderr)


def _plain(value: Any) -> Any:
    """In the types that JSON has."""
    match value:
        case np.ndarray() | np.generic():
            return _plain(value.tolist())
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case list() | tuple():
            return list(map(_plain, value))
        case bytes():
            return value.decode(errors="backslashreplace")
        case complex():
            return _plain([value.real, value.imag])
        case float() if not math.isfinite(value):
            return json.dumps(value)  # "NaN", "Infinity" or "-Infinity", as a string
    return value
