"""A CSV file with a sample in each row."""

import itertools
import logging
import re
from array import array
from collections.abc import Callable, Generator, Sequence
from pathlib import Path

import numpy as np

from circlet.errors import InputError
from circlet.files.datasets.columns import Column, Values, listed_column
from circlet.files.tables import Table, exact_array, is_number
from circlet.model.checks import located

logger = logging.getLogger("circlet.data")

_SPAN = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")


class Sheet:
    def __init__(self, path: Path) -> None:
        self.table = Table(path)
        self.lines = array("q", (row.line for row in self.table.rows()))  # of each sample
        if self.table.first_line > 1 + bool(self.table.headings):
            logger.info("%s: the samples start on line %d", path, self.table.first_line)

    def find(self, key: str) -> list[int]:
        """The positions of a heading, a number from 1, or a span such as 2-65."""
        headings, width = self.table.headings, self.table.width
        if headings.count(key) == 1:
            return [headings.index(key)]
        if span := _SPAN.fullmatch(key):
            first, last = int(span[1]), int(span[2] or span[1])
            if 1 <= first <= last <= width:
                return list(range(first - 1, last))
        named = f", or one of {', '.join(headings[:20])}" if headings else ""
        raise InputError(
            f"{self.table.path}: there is no single column {key!r}; give 1 to {width}{named}"
        )

    def holds_text(self, position: int) -> bool:
        rows = itertools.islice(self.table.rows(), 10)
        return not any(is_number(row.cells[position]) for row in rows)

    def texts(self, position: int) -> Column:
        cells = np.array([row.cells[position] for row in self.table.rows()])
        return listed_column(self._name([position]), cells)

    def numbers(
        self,
        positions: Sequence[int],
        shape: tuple[int, ...],
        convert: Callable[[np.ndarray], np.ndarray],
    ) -> Column:
        """The cells fill `shape` row by row."""
        table = self.table

        def batches(size: int) -> Generator[Values, None, None]:
            rows = (
                [table.number(cells[k], line) for k in positions] for line, cells in table.rows()
            )
            while batch := list(itertools.islice(rows, size)):
                with located(str(table.path)):
                    values = convert(exact_array(batch))
                yield values.reshape(len(batch), *shape)

        return Column(self._name(positions), len(self.lines), shape, np.dtype(float), batches)

    def _name(self, positions: Sequence[int]) -> str:
        headings, first = self.table.headings, positions[0]
        name = (headings and headings[first]) or first + 1
        return f"column {name}" if len(positions) == 1 else f"{len(positions)} columns from {name}"
