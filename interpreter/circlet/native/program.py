"""A list of calls, run by one native call with the GIL released."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from circlet.native.backends.portable import Code
from circlet.native.linker import address_of
from circlet.native.memory import address_of_array
from circlet.native.records import SIGNATURE, pack_record
from circlet.native.routine import Address, Call, Routine
from circlet.native.team import LEAST_PROGRAM, Team
from circlet.native.values import Value


@dataclass(frozen=True)
class Walk(Routine):
    """Calls each (function, record, items) of a table. Fails with the step's number, from 1."""

    class Record(NamedTuple):
        steps: Address

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        with code.loop(begin, end) as number:
            step = record.steps.of(np.int64) + 3 * number
            with code.when(code.call(step[0], step[1], 0, step[2]).differs(0)):
                code.finish(number + 1)


class Program:
    def __init__(self, calls: Sequence[Call], team: Team | None = None) -> None:
        self.calls = calls  # their records keep the arrays alive
        self._team = team
        self._records, self._starts = _pack_records(calls)
        rows = _rows(calls, self._starts)
        if team is not None:
            self._share_large_calls(rows, team)
        self._steps = np.array(rows, np.int64)
        self._record = np.frombuffer(pack_record(Walk.Record(self._steps)), np.int64)
        # What native code needs to run this program: function(record, 0, length).
        self.function = address_of(Walk())
        self.record = address_of_array(self._record)
        self._walk = SIGNATURE(self.function)

    def _share_large_calls(self, rows: list[tuple[int, int, int]], team: Team) -> None:
        large = {place: call for place, call in enumerate(self.calls) if team.helpers_for(call)}
        if sum(call.cost for call in large.values()) < LEAST_PROGRAM:
            return
        shared = [team.share(call, *rows[place][:2]) for place, call in large.items()]
        self._shared_records, starts = _pack_records(shared)
        for place, row in zip(large, _rows(shared, starts), strict=True):
            rows[place] = row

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


def _pack_records(calls: Sequence[Call]) -> tuple[np.ndarray, list[int]]:
    """All records in one array, and the address of each."""
    packed = [pack_record(call.record) for call in calls]
    records = np.frombuffer(bytearray().join(packed), np.int64)
    return records, list(accumulate(map(len, packed[:-1]), initial=address_of_array(records)))


def _rows(calls: Sequence[Call], starts: list[int]) -> list[tuple[int, int, int]]:
    pairs = zip(calls, starts, strict=True)
    return [(address_of(call.routine), start, call.items) for call, start in pairs]
