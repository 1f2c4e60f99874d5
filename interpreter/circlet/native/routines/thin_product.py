"""A few rows of floats times a matrix that is read where it lies, since packing would not pay.

target = scale * left @ right + addend, for each of a batch. The rows of `left`, `addend` and
`target` are contiguous.
"""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Integer, Real, Routine
from circlet.native.routines.lanes import sum_each


class _Row(NamedTuple):
    target: Pointer
    left: Pointer
    addend: Pointer


class ThinProduct(Routine):
    """An item is a piece of the columns of one matrix."""

    has_addend: bool

    class Record(NamedTuple):
        target: Address
        left: Address
        addend: Address
        right: Address
        matrices: Address  # int64 offsets of each matrix in those four, in bytes
        rows: Address  # the same of each row in the first three
        row_count: Integer
        sizes: Address  # int64 depth and number of columns, which an earlier call may lower
        stride: Integer  # of the axis of `right` that is not contiguous, in bytes
        piece: Integer
        piece_count: Integer
        scale: Real

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        depth, columns = (record.sizes.of(np.int64)[place] for place in range(2))
        with code.loop(begin, end) as item:
            offsets = record.matrices.of(np.int64) + item // record.piece_count * 4
            moved = {name: record[i] + offsets[i] for i, name in enumerate(record._fields[:4])}
            first = item % record.piece_count * record.piece
            stop = code.at_most(first + record.piece, columns)
            self._piece(code, record._replace(**moved), depth, first, stop)

    def _piece(self, code: Code, record: Record, depth: Value, first: Value, stop: Value) -> None:
        raise NotImplementedError

    def _row(self, record: Record, row: Value) -> _Row:
        offsets = record.rows.of(np.int64) + row * 3
        return _Row(*((record[i] + offsets[i]).of(np.float32) for i in range(3)))

    def _store(
        self, code: Code, row: _Row, start: Value, scaled: Value, count: Value | None
    ) -> None:
        if self.has_addend:
            scaled += code.load(row.addend + start, code.lanes, count)
        code.store(row.target + start, scaled, count)


class RowsByColumns(ThinProduct):
    """For contiguous columns: each lane of a result is a dot product."""

    def _piece(
        self, code: Code, record: ThinProduct.Record, depth: Value, first: Value, stop: Value
    ) -> None:
        lanes, scale = code.lanes, record.scale.to(np.float32)
        with code.loop(first, stop, lanes) as start:
            places = (code.at_most(start + lane, stop - 1) for lane in range(lanes))
            columns = [(record.right + place * record.stride).of(np.float32) for place in places]
            with code.loop(0, record.row_count, once=True) as number:
                row = self._row(record, number)
                sums = self._dots(code, row.left, columns, depth) * scale
                with code.either(start + lanes <= stop) as (whole, partial):
                    with whole:
                        self._store(code, row, start, sums, None)
                    with partial:
                        self._store(code, row, start, sums, stop - start)

    def _dots(self, code: Code, left: Pointer, columns: list[Pointer], depth: Value) -> Value:
        lanes = code.lanes
        totals = [code.variable(code.constant(0, np.float32, lanes)) for _ in columns]

        def add(start: Value, count: Value | None) -> None:
            operand = code.load(left + start, lanes, count)
            for total, column in zip(totals, columns, strict=True):
                values = code.load(column + start, lanes, count)
                total.value = code.multiply_add(values, operand, total.value)

        code.sweep(depth, lanes, add)
        return sum_each([total.value for total in totals])


class RowsByRows(ThinProduct):
    """For contiguous rows: a result is a weighted sum of them. A piece is one tile wide."""

    rows: int  # in a tile
    columns: int  # vectors

    def _piece(
        self, code: Code, record: ThinProduct.Record, depth: Value, first: Value, stop: Value
    ) -> None:
        with code.loop(0, record.row_count, self.rows, once=True) as number:
            # The last tile overlaps the one before it rather than being partial.
            top = code.at_most(number, record.row_count - self.rows)
            rows = [self._row(record, top + row) for row in range(self.rows)]
            with code.either(stop - first >= self.columns * code.lanes) as (whole, partial):
                with whole:
                    self._tile(code, record, rows, depth, first, [None] * self.columns)
                with partial:
                    counts = [stop - first - i * code.lanes for i in range(self.columns)]
                    self._tile(code, record, rows, depth, first, counts)

    def _tile(
        self,
        code: Code,
        record: ThinProduct.Record,
        rows: list[_Row],
        depth: Value,
        first: Value,
        counts: list[Value] | list[None],
    ) -> None:
        lanes, zero = code.lanes, code.constant(0, np.float32, code.lanes)
        sums = [[code.variable(zero) for _ in counts] for _ in rows]
        with code.loop(0, depth) as step:
            right = (record.right + step * record.stride).of(np.float32) + first
            vectors = [code.load(right + i * lanes, lanes, n) for i, n in enumerate(counts)]
            for row, totals in zip(rows, sums, strict=True):
                operand = row.left[step]
                for total, vector in zip(totals, vectors, strict=True):
                    total.value = code.multiply_add(vector, operand, total.value)
        scale = record.scale.to(np.float32)
        for row, totals in zip(rows, sums, strict=True):
            for column, (total, count) in enumerate(zip(totals, counts, strict=True)):
                self._store(code, row, first + column * lanes, total.value * scale, count)
