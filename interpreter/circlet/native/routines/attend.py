"""softmax(scale * queries @ keys.T + mask) @ values, with a query in each lane.

The softmax then needs no sum across lanes, and keys and values are read one number at a time,
where they lie. Keys are taken in chunks, so that their scores stay in the first-level cache; what
has been summed so far is scaled down whenever a chunk has a larger score. A chunk that
is masked out, as most of a decoder's cache is, is only looked over.
"""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.flow import Variable
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Integer, Real, Routine
from circlet.native.routines.float_functions import decay
from circlet.native.routines.lanes import transposed

CHUNK = 64  # keys
PADDING = 16  # the parts of a workspace have a multiple of so many lines
_UNDERFLOW = -105.0  # a score so far below the largest has a share of 0
_TARGET, _QUERIES, _MASK = range(3)


class Attend(Routine):
    """An item is a tile of the queries that share their keys and values.

    Its workspace has lines with a float for each query: one line for each value of a query, of a
    result, and each key of a chunk. The rows of `target`, `queries` and `mask` are contiguous.
    """

    columns: int  # vectors of queries in a tile
    has_mask: bool

    class Record(NamedTuple):
        target: Address
        queries: Address
        mask: Address
        keys: Address
        values: Address
        matrices: Address  # int64 offsets of each matrix in those five, in bytes
        rows: Address  # the same of each row in the first three; the last fills whole tiles
        tile_count: Integer
        key_count: Integer
        key_depth: Integer
        value_depth: Integer
        key_stride: Integer  # in bytes, from key to key
        key_step: Integer  # and within one
        value_stride: Integer
        value_step: Integer
        workspace: Address
        workspace_stride: Integer
        scale: Real

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        with code.loop(begin, end) as item:
            offsets = record.matrices.of(np.int64) + item // record.tile_count * 5
            moved = {name: record[i] + offsets[i] for i, name in enumerate(record._fields[:5])}
            first = item % record.tile_count * (self.columns * code.lanes)
            moved["rows"] = record.rows.of(np.int64) + first * 3
            moved["workspace"] = record.workspace + item * record.workspace_stride
            _TileWriter(self, code, record._replace(**moved)).write()


class _TileWriter:
    def __init__(self, routine: Attend, code: Code, record: Attend.Record) -> None:
        self.code, self.record, self.has_mask = code, record, routine.has_mask
        self.width = routine.columns * code.lanes
        self.starts = range(0, self.width, code.lanes)
        self.height = 8 if 9 * routine.columns + 2 <= code.registers else 4  # of a tile of sums
        self.scores = record.workspace.of(np.float32)
        self.queries = self.scores + CHUNK * self.width
        self.results = self.queries + ((record.key_depth + (PADDING - 1)) & -PADDING) * self.width
        # Not minus infinity, which would make NaN of a first chunk that is masked out.
        self.peaks = self._variables(float(np.finfo(np.float32).min))
        self.totals = self._variables(0)

    def write(self) -> None:
        code, record = self.code, self.record
        self._read_lines(self.queries, _QUERIES, 0, record.key_depth, record.scale.to(np.float32))
        with code.loop(0, (record.value_depth + (PADDING - 1)) & -PADDING) as line:
            self._store(self.results, line, self._variables(0))
        with code.loop(0, record.key_count, CHUNK) as first:
            count = code.at_most(record.key_count - first, CHUNK)
            keys = record.keys + first * record.key_stride
            values = record.values + first * record.value_stride
            with code.when(self._matters(first, count, keys, values)):
                if self.has_mask:
                    self._read_lines(self.scores, _MASK, first, count)
                self._score(keys, count)
                self._mix(values, count, self._exponentiate(count))
        self._write_results()

    def _matters(self, first: Value, count: Value, keys: Pointer, values: Pointer) -> Value:
        """False only if the mask makes every share 0, and no NaN or infinity would show through."""
        code, record = self.code, self.record
        matters = code.variable(code.constant(1, np.int32))
        if self.has_mask:
            peak = code.reduce(reduce(code.at_most, [p.value for p in self.peaks]), code.at_most)
            is_low = self._row(_MASK, 0)[first] - peak < _UNDERFLOW
            with code.when(is_low & record.key_step.equals(4) & record.value_step.equals(4)):
                masks = self._largest(
                    self.width, count, lambda i: self._row(_MASK, i) + first, False
                )
                query = self._largest(1, record.key_depth * self.width, lambda _: self.queries)
                key = self._largest(count, record.key_depth, lambda i: keys + i * record.key_stride)
                value = self._largest(
                    count, record.value_depth, lambda i: values + i * record.value_stride
                )
                bound = masks + query * key * (2 * record.key_depth).to(np.float32)
                matters.value -= ((bound - peak < _UNDERFLOW) & (value < np.inf)).to(np.int32)
        return matters.value.differs(0)

    def _largest(
        self,
        rows: Value | int,
        length: Value,
        row: Callable[[Value], Pointer],
        is_size: bool = True,
    ) -> Value:
        """The largest magnitude in those rows, or else the largest number. NaN if there is one."""
        code, lanes = self.code, self.code.lanes
        # Magnitudes order like their bits, and then NaN is the largest.
        bits = code.variable(code.constant(0, np.int32, lanes))
        top = code.variable(code.constant(-np.inf, np.float32, lanes))

        def widen(numbers: Value, count: Value | None) -> None:
            bits.value = code.at_least(bits.value, numbers.view(np.int32) & 0x7FFFFFFF)
            top.value = code.at_least(top.value, code.keep(numbers, count, -np.inf))

        with code.loop(0, rows, once=True) as number:
            start = row(number).of(np.float32)
            code.sweep(length, lanes, lambda i, n: widen(code.load(start + i, lanes, n), n))
        size = code.reduce(bits.value, code.at_least).view(np.float32)
        if is_size:
            return size
        return code.select(size.differs(size), size, code.reduce(top.value, code.at_least))

    def _score(self, keys: Pointer, count: Value) -> None:
        record, zeros = self.record, [self.code.constant(0, np.float32, self.code.lanes)]
        with self.code.loop(0, count, self.height, once=True) as top:
            rows = [keys + line * record.key_stride for line in self._lines(top, count)]
            sums = self._add_up(
                [zeros * len(self.starts)] * self.height,
                rows,
                record.key_step,
                self.queries,
                record.key_depth,
            )
            for line, totals in enumerate(sums):
                if self.has_mask:
                    for total, mask in zip(
                        totals, self._load(self.scores, top + line), strict=True
                    ):
                        total.value += mask
                self._store(self.scores, top + line, totals)

    def _exponentiate(self, count: Value) -> list[Value]:
        """Gives the factors by which all that came before shrinks."""
        code, before = self.code, [peak.value for peak in self.peaks]
        with code.loop(0, count, 4, once=True) as top:
            lines = [self._load(self.scores, line) for line in self._lines(top, count, 4)]
            for peak, a, b, c, d in zip(self.peaks, *lines, strict=True):
                largest = code.at_least(code.at_least(a, b), code.at_least(c, d))
                peak.value = code.at_least(peak.value, largest)
        pairs = zip(before, self.peaks, strict=True)
        factors = [decay(code, old - peak.value) for old, peak in pairs]
        sums = self._variables(0)
        with code.loop(0, count, once=True) as line:
            pairs = zip(self._load(self.scores, line), self.peaks, strict=True)
            powers = [code.variable(decay(code, score - peak.value)) for score, peak in pairs]
            self._store(self.scores, line, powers)
            for total, power in zip(sums, powers, strict=True):
                total.value += power.value
        for total, factor, added in zip(self.totals, factors, sums, strict=True):
            total.value = code.multiply_add(total.value, factor, added.value)
        return factors

    def _mix(self, values: Pointer, count: Value, factors: list[Value]) -> None:
        record, depth = self.record, self.record.value_depth
        with self.code.loop(0, depth, self.height, once=True) as top:
            rows = [values + line * record.value_step for line in self._lines(top, depth)]
            earlier = [self._load(self.results, top + line) for line in range(self.height)]
            starts = [list(map(Value.__mul__, line, factors)) for line in earlier]
            sums = self._add_up(starts, rows, record.value_stride, self.scores, count)
            for line, totals in enumerate(sums):
                self._store(self.results, top + line, totals)

    def _add_up(
        self,
        starts: list[list[Value]],
        rows: list[Pointer],
        step: Value,
        lines: Pointer,
        count: Value,
    ) -> list[list[Variable]]:
        """starts + rows @ lines, for rows of numbers that are `step` bytes apart."""
        code = self.code
        sums = [list(map(code.variable, row)) for row in starts]
        with code.loop(0, count, once=True) as line:
            vectors = self._load(lines, line)
            for row, totals in zip(rows, sums, strict=True):
                operand = (row + line * step).of(np.float32).load()
                for total, vector in zip(totals, vectors, strict=True):
                    total.value = code.multiply_add(vector, operand, total.value)
        return sums

    def _read_lines(
        self,
        lines: Pointer,
        field: int,
        first: Value | int,
        length: Value,
        scale: Value | None = None,
    ) -> None:
        def turn(column: Value, rows: list[Pointer], start: Value, count: Value | None) -> None:
            vectors = [self.code.load(row + first + start, len(rows), count) for row in rows]
            for line, vector in enumerate(transposed(vectors)):
                scaled = vector if scale is None else vector * scale
                (lines + (start + line) * self.width + column).store(scaled)

        self._each_square(field, length, turn)

    def _write_results(self) -> None:
        code = self.code
        self._store(self.scores, 0, self.totals)

        def turn(column: Value, rows: list[Pointer], start: Value, count: Value | None) -> None:
            factor = 1.0 / (self.scores + column).load(code.lanes)
            corner = self.results + start * self.width + column
            lines = [(corner + line * self.width).load(code.lanes) for line in range(code.lanes)]
            for row, vector in zip(rows, transposed([v * factor for v in lines]), strict=True):
                code.store(row + start, vector, count)

        self._each_square(_TARGET, self.record.value_depth, turn)

    def _each_square(self, field: int, length: Value, turn: Callable[..., None]) -> None:
        """Of as many queries, and as many numbers of each, as there are lanes."""
        code = self.code
        with code.loop(0, self.width, code.lanes, once=True) as column:
            rows = [self._row(field, column + lane) for lane in range(code.lanes)]
            code.sweep(length, code.lanes, lambda start, count: turn(column, rows, start, count))

    def _row(self, field: int, query: Value | int) -> Pointer:
        return (self.record[field] + self.record.rows[query * 3 + field]).of(np.float32)

    def _lines(self, top: Value, count: Value, height: int = 0) -> Iterator[Value]:
        """Past the end, the last is repeated."""
        return (self.code.at_most(top + line, count - 1) for line in range(height or self.height))

    def _load(self, lines: Pointer, line: Value) -> list[Value]:
        return [(lines + line * self.width + start).load(self.code.lanes) for start in self.starts]

    def _store(self, lines: Pointer, line: Value | int, vectors: list[Variable]) -> None:
        for start, vector in zip(self.starts, vectors, strict=True):
            (lines + line * self.width + start).store(vector.value)

    def _variables(self, number: float) -> list[Variable]:
        vector = self.code.constant(number, np.float32, self.code.lanes)
        return [self.code.variable(vector) for _ in self.starts]
