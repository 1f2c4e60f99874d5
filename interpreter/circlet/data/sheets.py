"""Which columns of a CSV file are inputs, classes and expected outputs."""

import itertools
import logging
import math
from array import array
from collections.abc import Generator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from circlet.data.formats.columns import Column, Samples, listed_column
from circlet.data.formats.features import without_order
from circlet.data.formats.headings import CLASS_NAMES, names_answer
from circlet.data.formats.tables import Table, is_number
from circlet.data.meanings import Meaning, Values
from circlet.data.roles import (
    TARGET_NAMES,
    DataSet,
    Keys,
    NoSamplesError,
    has_single_score,
    own_keys,
)
from circlet.errors import InputError
from circlet.model import Shape, TensorSpec

logger = logging.getLogger("circlet.inputs")


class Sheet:
    """A table with a sample in each row."""

    def __init__(self, path: Path, count: int | None = None) -> None:
        """`count` is the number of samples, if another file has told it."""
        self.table = Table(path)
        self.table.settle_header(None if count is None else lambda rows: rows == count)
        self.lines = array("q", (row.line for row in self.table.rows()))  # of each sample

    def heading(self, position: int) -> str:
        return self.table.headings[position].lower() if self.table.headings else ""

    def holds_text(self, position: int) -> bool:
        rows = itertools.islice(self.table.rows(), 10)
        return not any(is_number(row.cells[position]) for row in rows)

    def classes(self, positions: Sequence[int]) -> Column:
        """Names or numbers in one column, or one-hot rows in several."""
        name = self.table.title(positions)
        if len(positions) == 1:
            return listed_column(name, np.array([r.cells[positions[0]] for r in self.table.rows()]))
        blocks = partial(self.table.blocks, positions)
        return Column(name, len(self.lines), (len(positions),), np.dtype(float), blocks)

    def tensors(self, positions: Sequence[int], specs: Sequence[TensorSpec]) -> list[Column]:
        """Their values lie side by side in a row."""
        ends = list(itertools.accumulate((math.prod(spec.shape) for spec in specs), initial=0))
        if len(positions) != ends[-1]:
            raise InputError(
                f"{self.table.path}: got {len(positions)} columns for "
                f"{', '.join(repr(spec.name) for spec in specs)}, expected {ends[-1]}"
                + _log_hint(len(positions), ends[-1])
            )
        spans = zip(specs, itertools.pairwise(ends), strict=True)
        return [self._tensor(positions[start:end], spec.shape) for spec, (start, end) in spans]

    def _tensor(self, positions: Sequence[int], shape: Shape) -> Column:
        def batches(size: int) -> Generator[Samples, None, None]:
            for block in self.table.blocks(positions, size):
                yield [Values(row.reshape(1, *shape), Meaning.WRITTEN) for row in block]

        return Column(self.table.title(positions), len(self.lines), shape, np.dtype(float), batches)


def open_sheet(
    path: Path, inputs: Sequence[TensorSpec], outputs: Sequence[TensorSpec], keys: Keys
) -> DataSet:
    sheet = Sheet(path)
    size = sum(math.prod(spec.shape) for spec in inputs)
    features, classes, expected = (
        [position for key in own_keys(group) for position in sheet.table.find(key)]
        for group in (keys.inputs, [keys.classes], keys.expected)
    )
    features = features or _named_after(sheet, inputs)
    named = {*features, *classes, *expected}
    rest = [k for k in range(sheet.table.width) if k not in named]
    if not (features and (classes or expected)):
        rest = without_order(sheet.table, rest, "name the columns with --input and --classes")
    if not (classes or expected):
        classes = [k for k in rest if sheet.heading(k) in CLASS_NAMES]
        rest = [k for k in rest if k not in classes]
    if len(classes) > 1 and keys.classes is None:
        raise InputError(f"{path}: several columns are headed as classes: choose with --classes")
    if not (classes or expected) and len(rest) == (0 if features else size) + 1:
        target, is_class = _find_target(sheet, rest, outputs)
        (classes if is_class else expected).append(target)
        rest.remove(target)
        if not (outputs or keys.inputs):
            logger.info(
                "%s: column %d is left out as the answers; else see --columns", path, target + 1
            )
    rest = [k for k in rest if not names_answer(sheet.heading(k))]
    if not features and len(rest) != size:
        kind = NoSamplesError if keys == Keys() else InputError
        raise kind(
            f"{path}: {len(rest)} columns are left for the model's inputs, expected {size}; "
            "name the columns with --input, --classes or --expected, as a time or index must be"
            + _log_hint(len(rest), size)
        )
    return DataSet(
        sheet.tensors(features or rest, inputs),
        sheet.classes(classes) if classes and outputs else None,
        dict(enumerate(sheet.tensors(expected, outputs) if expected and outputs else [])),
        lambda index: f"line {sheet.lines[index]}",
    )


def _named_after(sheet: Sheet, inputs: Sequence[TensorSpec]) -> list[int]:
    """Inputs of one value each go by their names, if all are headings."""
    headings = sheet.table.headings
    are_named = all(math.prod(s.shape) == 1 == headings.count(s.name) for s in inputs)
    return [headings.index(spec.name) for spec in inputs] if are_named else []


def _find_target(sheet: Sheet, free: list[int], outputs: Sequence[TensorSpec]) -> tuple[int, bool]:
    """The column that is no input, and whether it holds classes. It is the first or the last."""
    ends = sorted({free[0], free[-1]})
    targets = [k for k in ends if sheet.heading(k) in TARGET_NAMES]
    found = list(filter(sheet.holds_text, ends)) or targets or ends
    if len(found) > 1:
        raise InputError(
            f"{sheet.table.path}: one column is no input, but it may be the first or the last: "
            f"give --classes {ends[0] + 1} or {ends[1] + 1}, or the same with --expected"
        )
    is_class = sheet.holds_text(found[0]) or not has_single_score(outputs)
    return found[0], is_class


def _log_hint(count: int, wanted: int) -> str:
    may_be_log = 0 < count < wanted and wanted % count == 0
    return "; if a sample spans several rows, --hop N cuts the log into windows" * may_be_log
