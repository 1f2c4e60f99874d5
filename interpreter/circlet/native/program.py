"""A list of calls, run by one native call with the GIL released."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from circlet.native.autotune import LARGEST_TUNED, autotune_call, is_faster_alone
from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.jit.linker import address_of
from circlet.native.memory import address_of_array
from circlet.native.records import SIGNATURE, pack_record
from circlet.native.routine import Address, Call, Routine
from circlet.native.thread_pool import LEAST_PROGRAM, ThreadPool


class Walk(Routine):
    """Calls each (function, record, items) of a table. Fails with the step's number, from 1."""

    class Record(NamedTuple):
        steps: Address

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        with code.loop(begin, end) as number:
            take_step(code, record.steps, number)


def take_step(code: Code, table: Pointer, number: Value) -> None:
    step = table.of(np.int64) + 3 * number
    with code.when(code.call(step[0], step[1], 0, step[2]).differs(0)):
        code.finish(number + 1)


class Program:
    def __init__(self, calls: Sequence[Call], pool: ThreadPool | None = None) -> None:
        self.calls = calls
        self._owned: list[object] = [pool]  # all that the stored addresses lead to
        self._starts = self._store(calls)
        self._tables: list[int] = []  # the addresses of the one run alone, then of the shared one
        self._autotune: Call | None = None
        rows = _rows(calls, self._starts)
        # What native code needs to run this program: function(record, 0, length).
        self.function, self.record = self._walk_of(rows)
        if pool is not None:
            self._share_large_calls(rows, pool)
        self._walk = SIGNATURE(self.function)

    def _store(self, calls: Sequence[Call]) -> list[int]:
        """Pack the records into one array, and give the address of each."""
        packed = [pack_record(call.record) for call in calls]
        records = np.frombuffer(bytearray().join(packed), np.int64)
        self._owned += calls, records
        return list(accumulate(map(len, packed[:-1]), initial=address_of_array(records)))

    def _link(self, call: Call) -> tuple[int, int]:
        return address_of(call.routine), self._store([call])[0]

    def _walk_of(self, rows: list[tuple[int, int, int]]) -> tuple[int, int]:
        table = np.array(rows, np.int64)
        self._tables.append(address_of_array(table))
        return self._link(Call(Walk(), Walk.Record(table)))

    def _share_large_calls(self, rows: list[tuple[int, int, int]], pool: ThreadPool) -> None:
        large = {place: call for place, call in enumerate(self.calls) if pool.helpers_for(call)}
        cost = sum(call.cost for call in large.values())
        if cost < LEAST_PROGRAM:
            return
        for place, call in large.items():
            rows[place] = *self._link(pool.share(call, *rows[place][:2])), call.items
        alone, (_, self.record) = self.record, self._walk_of(rows)
        if cost < LARGEST_TUNED:
            self._autotune = autotune_call(self.function, self.record, alone, len(rows), cost)
            self.function, self.record = self._link(self._autotune)

    @property
    def table(self) -> int:
        """The address of the steps that runs take at present."""
        return self._tables[0 if self._autotune and is_faster_alone(self._autotune) else -1]

    def run(self) -> int | None:
        """The position of the call that failed, if one did."""
        status = self._walk(self.record, 0, len(self.calls))
        return status - 1 if status else None

    def pointers(self, position: int) -> Iterator[tuple[int, int]]:
        """For each array of a call: where its address is stored, and that address."""
        for number, field in enumerate(self.calls[position].record):
            if isinstance(field, np.ndarray):
                yield self._starts[position] + 8 * number, address_of_array(field)
        if body := self.calls[position].body:
            for inner in range(len(body.calls)):
                yield from body.pointers(inner)


def _rows(calls: Sequence[Call], starts: list[int]) -> list[tuple[int, int, int]]:
    pairs = zip(calls, starts, strict=True)
    return [(address_of(call.routine), start, call.items) for call, start in pairs]
