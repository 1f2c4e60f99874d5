"""A table of calls, walked by native code with the GIL released.

The walk jumps where a routine says so, and returns to Python at a row that has no routine, after a
stint of work, or when a call fails. Its status says where it stopped, so it can go on from there.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from circlet.budget import STINT_END, STINT_WORK, WORK
from circlet.native import host
from circlet.native.autotune import LARGEST_TUNED, autotune_call, is_faster_alone
from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Value
from circlet.native.host import address_of_array
from circlet.native.jit.linker import address_of
from circlet.native.records import SIGNATURE, pack_record
from circlet.native.routine import Address, Call, Integer, Routine
from circlet.native.thread_pool import LEAST_PROGRAM, ThreadPool

_FUNCTION, _RECORD, _BEGIN, _END, _COST = range(5)  # the words of a row
_WORDS = 5
_CALL_COST = 32  # of any call, so that a loop of trifles comes to the end of a stint too
_PIECE_COST = STINT_WORK // 2


class Row(NamedTuple):
    """The items `begin..end` of a call."""

    call: Call
    begin: int
    end: int
    cost: int


def rows_of(call: Call) -> list[Row]:
    """Several for a long call, so that the walk can return between them."""
    if call.cost <= _PIECE_COST or call.items <= 1:
        return [Row(call, 0, call.items, call.cost)]
    count = min(-(-call.cost // _PIECE_COST), call.items)
    ends = [call.items * piece // count for piece in range(count + 1)]
    return [Row(call, ends[i], ends[i + 1], call.cost // count) for i in range(count)]


def stop_of(status: int) -> tuple[int, bool]:
    """From a walk's status other than 0: a row, and whether it failed or else is the next."""
    return abs(status) - 1, status < 0


class Walk(Routine):
    """The items are rows. A routine that returns `~row` makes that the next one."""

    is_timed: bool = False
    clock_takes_pointer: bool = False

    class Record(NamedTuple):
        rows: Address
        meter: Address  # a Budget's
        totals: Address = None  # if timed: nanoseconds and calls of each row
        clock: Integer = 0

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        meter = record.meter.of(np.int64)
        place, work, stint_end = code.variable(begin), code.variable(meter[WORK]), meter[STINT_END]
        status = code.variable(code.constant(0))
        stamp = code.variable(self._now(code, record) if self.is_timed else begin)
        with code.forever() as leave_if:
            number = place.value
            status.value = code.constant(0)
            leave_if(number >= end)
            row = record.rows.of(np.int64) + _WORDS * number
            status.value = number + 1
            leave_if(row[_FUNCTION].equals(0) | (work.value > stint_end))
            outcome = code.call(row[_FUNCTION], row[_RECORD], row[_BEGIN], row[_END])
            work.value += row[_COST]
            if self.is_timed:
                now, totals = self._now(code, record), record.totals.of(np.int64) + 2 * number
                totals[0], totals[1] = totals[0] + (now - stamp.value), totals[1] + 1
                stamp.value = now
            place.value = number + 1
            with code.when(outcome.differs(0)):  # a branch, so the next row need not wait for it
                status.value = -(number + 1)
                leave_if(outcome > 0)
                place.value = outcome ^ -1
        meter[WORK] = work.value
        code.finish(status.value)

    def _now(self, code: Code, record: Record) -> Value:
        if not self.clock_takes_pointer:
            return code.call(record.clock)
        word = code.stack(np.int64, 1)
        code.call(record.clock, word.address(), result=np.int32)
        return word[0]


class Program:
    """`walk(record, first, length)` runs it; native code finds that function at `function`."""

    def __init__(
        self, rows: Sequence[Row | None], meter: np.ndarray, pool: ThreadPool | None = None
    ) -> None:
        """None stands for a row that Python does."""
        self.rows, self.length, self._meter = rows, len(rows), meter
        self._owned: list[object] = [pool]  # all that the stored addresses lead to
        self._records = self._store([row.call for row in rows if row and not row.begin])
        self._tables: list[np.ndarray] = []  # the one run alone, then the shared one
        self._autotune: Call | None = None
        self.function, self.record = self._walk_of(self._records)
        if pool is not None and pool.size > 1:
            self._share_large_calls(pool)
        self.walk = SIGNATURE(self.function)

    def pointers(self, call: Call) -> Iterator[tuple[int, int]]:
        """For each array of a call: where its address is stored, and that address."""
        _, record = self._records[id(call)]
        for number, field in enumerate(call.record):
            if isinstance(field, np.ndarray):
                yield record + 8 * number, address_of_array(field)

    def walk_timed(self, first: int, totals: np.ndarray) -> int:
        """Adds to `totals`, int64 [rows, 2]. Each time includes that of reading the clock."""
        is_alone = self._autotune and is_faster_alone(self._autotune)
        table, clock = self._tables[0 if is_alone else -1], host.c_function(host.CLOCK)
        record = np.frombuffer(pack_record(Walk.Record(table, self._meter, totals, clock)), "i8")
        function = SIGNATURE(address_of(Walk(True, host.CLOCK_TAKES_POINTER)))
        return function(address_of_array(record), first, self.length)

    def _store(self, calls: Sequence[Call]) -> dict[int, tuple[int, int]]:
        """Pack the records into one array. Gives each call's function and record, by its id."""
        packed = [pack_record(call.record) for call in calls]
        records = np.frombuffer(bytearray().join(packed), np.int64)
        self._owned += calls, records
        starts = accumulate(map(len, packed), initial=address_of_array(records))
        pairs = zip(calls, starts, strict=False)
        return {id(call): (address_of(call.routine), start) for call, start in pairs}

    def _link(self, call: Call) -> tuple[int, int]:
        return self._store([call])[id(call)]

    def _walk_of(self, links: dict[int, tuple[int, int]]) -> tuple[int, int]:
        words: list[int] = []
        for row in self.rows:
            if row is None:
                words += [0] * _WORDS
            else:
                words += *links[id(row.call)], row.begin, row.end, row.cost + _CALL_COST
        self._tables.append(np.array(words, np.int64))
        return self._link(Call(Walk(), Walk.Record(self._tables[-1], self._meter)))

    def _share_large_calls(self, pool: ThreadPool) -> None:
        calls = [row.call for row in self.rows if row and not row.begin]
        large = [call for call in calls if pool.helpers_for(call)]
        cost = sum(call.cost for call in large)
        if cost < LEAST_PROGRAM:
            return
        shared = {
            id(call): self._link(pool.share(call, *self._records[id(call)])) for call in large
        }
        alone, (_, self.record) = self.record, self._walk_of(self._records | shared)
        if cost < LARGEST_TUNED:
            self._autotune = autotune_call(self.function, self.record, alone, self.length, cost)
            self.function, self.record = self._link(self._autotune)
