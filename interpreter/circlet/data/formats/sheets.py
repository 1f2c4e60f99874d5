"""A CSV file with a sample in each row."""

import itertools
from array import array
from collections.abc import Callable, Generator, Sequence
from pathlib import Path

import numpy as np

from circlet.data.formats.columns import Column, Samples, listed_column
from circlet.data.formats.tables import Table, is_number


class Sheet:
    def __init__(self, path: Path, count: int | None = None) -> None:
        """`count` is the number of samples, if another file has told it."""
        self.table = Table(path)
        self.table.settle_header(None if count is None else lambda rows: rows == count)
        self.lines = array("q", (row.line for row in self.table.rows()))  # of each sample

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
        convert: Callable[[np.ndarray], Samples] = np.asarray,
    ) -> Column:
        """The cells fill `shape` row by row."""

        def batches(size: int) -> Generator[Samples, None, None]:
            for block in self.table.blocks(positions, size):
                yield convert(block.reshape(len(block), *shape))

        return Column(self._name(positions), len(self.lines), shape, np.dtype(float), batches)

    def _name(self, positions: Sequence[int]) -> str:
        headings, first = self.table.headings, positions[0]
        name = (headings and headings[first]) or first + 1
        return f"column {name}" if len(positions) == 1 else f"{len(positions)} columns from {name}"
