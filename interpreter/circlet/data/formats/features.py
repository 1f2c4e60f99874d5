"""The columns of a table that are a model's input: not its times, indices or answers."""

import logging
import math
from collections.abc import Iterable, Sequence
from pathlib import Path

from circlet.data.formats.headings import (
    loosely,
    may_name_order,
    names_answer,
    names_order,
    rises,
    rises_evenly,
)
from circlet.data.formats.tables import Table
from circlet.errors import InputError
from circlet.model import Shape

logger = logging.getLogger("circlet.inputs")

_ROWS_PAST_CHANCE = 5


def find_features(
    table: Table, key: str, lengths: Shape, is_series: bool, answers: Sequence[int] = ()
) -> list[int]:
    """For an input of these `lengths`. A `key` chooses as in `Table.find`."""
    positions = table.find(key) if key else _choose_columns(table, lengths, answers)
    table.settle_header(None if is_series else lambda rows: _fills(rows * len(positions), lengths))
    return positions


def check_column_order(paths: Iterable[Path]) -> None:
    """Of the tables in one data set, whose columns are each taken in the file's order."""
    first: tuple[Path, list[str]] | None = None
    for path in paths:
        headings = list(map(loosely, Table(path).headings))
        other, wanted = first = first or (path, headings)
        if not wanted:
            return
        if [h for h in headings if h in wanted] != [h for h in wanted if h in headings]:
            raise InputError(
                f"{path}: its columns are in another order than those of {other}: "
                "give the model's order with --columns"
            )


def without_order(table: Table, positions: Sequence[int], remedy: str) -> list[int]:
    """Those that hold no time or index. `remedy` is for a column that may."""
    orders = {position for position in positions if _holds_order(table, position, remedy)}
    for position in orders:
        table.leave_out_order(position)
    return [position for position in positions if position not in orders]


def _holds_order(table: Table, position: int, remedy: str) -> bool:
    names = table.names(position)
    if any(map(names_order, names)):
        return True
    if table.width == 1 or not any(map(may_name_order, names)):
        return False
    values = table.head(position)
    if rises(values) and not rises_evenly(values):
        raise InputError(
            f"{table.path}: its column {names[0]!r} may be a feature, or a time or index; {remedy}"
        )
    return rises(values)


def _choose_columns(table: Table, lengths: Shape, answers: Sequence[int]) -> list[int]:
    path, everything = table.path, [k for k in range(table.width) if k not in answers]
    remedy = f"choose the columns as in {path}:1" + f"-{table.width}" * (table.width > 1)
    if _has_bare_index(table, lengths):
        raise InputError(
            f"{path}: its first column rises evenly, as a time or index does; {remedy}"
        )
    kept = without_order(table, everything, remedy)
    kept = [k for k in kept if not any(map(names_answer, table.names(k)))]
    left = ", ".join(repr(table.names(k)[0]) for k in sorted(set(everything) - set(kept)))
    if not kept:
        raise InputError(f"{path}: it has only a time, index or label, {left}; {remedy}")
    if left:
        logger.info("%s: %s left out as a time, index or label; else %s", path, left, remedy)
    return kept


def _has_bare_index(table: Table, lengths: Shape) -> bool:
    """Only the input's shape could tell that a column without a heading belongs to it."""
    if table.headings or table.width == 1 or table.width in lengths:
        return False
    first, second = table.head(0), table.head(1)
    return len(first) >= _ROWS_PAST_CHANCE and rises_evenly(first) and not rises_evenly(second)


def _fills(count: int, lengths: Shape) -> bool:
    fixed = math.prod(length for length in lengths if length >= 0)
    if lengths.count(-1) > 1 or not fixed:
        return True
    return count % fixed == 0 if -1 in lengths else count == fixed
