"""The best values of each row, best first."""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Integer, Routine
from circlet.native.routines.ranking import Heap, merit, place_of, ranked_key
from circlet.native.routines.turns import bounds_of_phase, phase


class TopK(Routine):
    """An item is a row. It has a turn for each value, then one for each winner.

    The winners so far are in a heap, the worst on top.
    """

    dtype: str
    index_dtype: str
    is_largest: bool

    class Record(NamedTuple):
        source: Address
        values: Address
        indices: Address
        heaps: Address  # int64 [rows, count, words]
        length: Integer
        winners: Integer
        start: Integer = 0
        stop: Integer = 0

    @property
    def words(self) -> int:
        """A merit of 64 bits leaves no room for its place."""
        return 2 if np.dtype(self.dtype).itemsize == 8 else 1

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        length, count = record.length, record.winners
        with code.loop(begin, end) as item:
            row, first = record.source.of(self.dtype) + item * length, item * count
            memory = record.heaps.of(np.int64) + first * self.words
            heap = Heap(code, memory, self._is_worse, self.words)
            with phase(code, record, 0, count) as place:
                heap.push(place, self._entry(code, row, place))
            start, stop = bounds_of_phase(code, record, count, length - count)
            self._challenge(code, heap, count, row, count + start, count + stop)
            with phase(code, record, length, count) as taken:
                place = place_of(self._key_of(heap.pop(count - taken)))
                rank = first + count - taken - 1
                record.values.of(self.dtype)[rank] = row[place]
                record.indices.of(self.index_dtype)[rank] = place.to(self.index_dtype)

    def _challenge(
        self, code: Code, heap: Heap, count: Value, row: Pointer, start: Value, stop: Value
    ) -> None:
        """Most vectors of a long row hold nothing better than the worst winner."""
        lanes = 4 * code.lanes // row.dtype.itemsize
        with code.loop(start, stop, lanes) as first:
            has_chance = code.variable(code.constant(1, bool))
            with code.when(first + lanes <= stop):
                merits = merit(code, (row + first).load(lanes), self.is_largest)
                best = code.reduce(merits, code.maximum).to(np.int64)
                has_chance.value = best > self._merit_of(heap[0])
            last = code.at_most(first + lanes, stop)
            with code.when(has_chance.value), code.loop(first, last) as place:
                entry = self._entry(code, row, place)
                with code.when(self._is_worse(heap[0], entry)):
                    heap.replace_top(count, entry)

    def _entry(self, code: Code, row: Pointer, place: Value) -> Value:
        worth = merit(code, row[place], self.is_largest)
        if self.words == 1:
            return ranked_key(worth, place)
        return worth.spread(2).shuffle([0, 2], ranked_key(code.constant(0), place).spread(2))

    def _merit_of(self, entry: Value) -> Value:
        return entry >> 32 if self.words == 1 else entry.part(0, 1)

    def _key_of(self, entry: Value) -> Value:
        return entry if self.words == 1 else entry.part(1, 1)

    def _is_worse(self, first: Value, second: Value) -> Value:
        is_lower = self._key_of(first) < self._key_of(second)
        if self.words == 1:
            return is_lower
        left, right = self._merit_of(first), self._merit_of(second)
        return (left < right) | (left.equals(right) & is_lower)
