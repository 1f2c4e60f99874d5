"""A list of calls, run by one native call with the GIL released."""

import ctypes
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from circlet.native.backends.portable import Code
from circlet.native.linker import address_of
from circlet.native.memory import address_of_array
from circlet.native.routine import Address, Call, Integer, Real, Routine
from circlet.native.values import Value

SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)
_FORMATS = {Address: "Q", Integer: "q", Real: "d"}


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


def pack_record(record: Any) -> bytes:
    kinds = type(record).__annotations__.values()
    fields = [
        (0 if field is None else address_of_array(field)) if kind == Address else field
        for field, kind in zip(record, kinds, strict=True)
    ]
    return struct.pack("".join(_FORMATS[kind] for kind in kinds), *fields)


class Program:
    def __init__(self, calls: Sequence[Call]) -> None:
        self.calls = calls  # their records keep the arrays alive
        packed = [pack_record(call.record) for call in calls]
        self._records = np.frombuffer(bytearray().join(packed), np.int64)
        sizes = [address_of_array(self._records), *map(len, packed)]
        self._starts: list[int] = np.cumsum(sizes)[:-1].tolist()
        rows = [
            (address_of(call.routine), start, call.items)
            for call, start in zip(calls, self._starts, strict=True)
        ]
        self._steps = np.array(rows, np.int64)
        self._record = np.frombuffer(pack_record(Walk.Record(self._steps)), np.int64)
        # What native code needs to run this program: function(record, 0, length).
        self.function = address_of(Walk())
        self.record = address_of_array(self._record)
        self._walk = SIGNATURE(self.function)

    def run(self) -> int | None:
        """The position of the call that failed, if one did."""
        status = self._walk(self.record, 0, len(self.calls))
        return status - 1 if status else None

    def pointers(self, position: int) -> Iterator[tuple[int, int]]:
        """For each array of a call: where its address is stored, and that address."""
        for number, field in enumerate(self.calls[position].record):
            if isinstance(field, np.ndarray):
                yield self._starts[position] + 8 * number, address_of_array(field)
