"""Runs a program with a reading of the clock between its calls."""

import sys
from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Value
from circlet.native.jit.linker import address_of
from circlet.native.memory import address_of_array
from circlet.native.program import Program, take_step
from circlet.native.records import SIGNATURE, c_function, pack_record
from circlet.native.routine import Address, Integer, Routine

# `time.perf_counter_ns` in C, which needs no GIL. The newer one writes through a pointer.
_IS_NEWER = sys.version_info >= (3, 13)
_CLOCK = "PyTime_PerfCounterRaw" if _IS_NEWER else "_PyTime_GetPerfCounter"
_IDLE_READINGS = 3  # the first warms the clock's code, and the other two show what one costs


class TimedWalk(Routine):
    """Like Walk, on the same table. Writes the time before the first step and after each."""

    clock_takes_pointer: bool

    class Record(NamedTuple):
        steps: Address
        stamps: Address
        clock: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        def stamp(place: Value | int) -> None:
            word = record.stamps.of(np.int64) + place
            if self.clock_takes_pointer:
                code.call(record.clock, word.address(), result=np.int32)
            else:
                word[0] = code.call(record.clock)

        for place in range(_IDLE_READINGS):
            stamp(place)
        with code.loop(begin, end) as number:
            take_step(code, record.steps, number)
            stamp(number + _IDLE_READINGS)


class ProgramTimer:
    """For programs of one length."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._stamps = np.zeros(length + _IDLE_READINGS, np.int64)
        record = TimedWalk.Record(None, self._stamps, c_function(_CLOCK))
        self._record = np.frombuffer(bytearray(pack_record(record)), np.int64)
        self._address = address_of_array(self._record)
        self._walk = SIGNATURE(address_of(TimedWalk(_IS_NEWER)))

    def run(self, program: Program) -> int | None:
        """As `Program.run`."""
        self._record[0] = program.table
        status = self._walk(self._address, 0, self._length)
        return status - 1 if status else None

    def stamps(self) -> list[int]:
        """Of the last run, in nanoseconds: two with nothing between, then one after each call."""
        return self._stamps[_IDLE_READINGS - 2 :].tolist()
