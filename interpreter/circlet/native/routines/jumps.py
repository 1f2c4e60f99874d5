"""The routines that steer a program's walk. Each returns `~row` to go there, or 0 to go on."""

from typing import NamedTuple

import numpy as np

from circlet.budget import TURNS
from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Value
from circlet.native.routine import Address, Integer, Routine


class Jump(Routine):
    class Record(NamedTuple):
        row: Integer
        turn: Address = None  # int64; if given, it is set to -1 for a CountTest

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        with code.when(record.turn.address().differs(0)):
            record.turn.of(np.int64)[0] = code.constant(-1)
        code.finish(record.row ^ -1)


class CountTest(Routine):
    """Advances `turn`, and jumps while it is below `count`."""

    class Record(NamedTuple):
        row: Integer
        turn: Address
        count: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        turn = record.turn.of(np.int64)
        turn[0] = turn[0] + 1
        with code.when(turn[0] < record.count):
            code.finish(record.row ^ -1)


class LoopTest(Routine):
    """Jumps if the verdict is true. Fails once the run has taken too many turns."""

    class Record(NamedTuple):
        row: Integer
        verdict: Address
        meter: Address
        most_turns: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        with code.when(record.verdict[0].differs(0)):
            turns = record.meter.of(np.int64) + TURNS
            turns[0] = turns[0] + 1
            with code.when(turns[0] > record.most_turns):
                code.finish(1)
            code.finish(record.row ^ -1)


class Switch(Routine):
    """Jumps to the row that the selector picks; to the last if it is out of range."""

    dtype: str  # unsigned, so that a negative selector is a large one

    class Record(NamedTuple):
        selector: Address
        rows: Address  # int64
        count: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        choice = code.at_most(record.selector.of(self.dtype)[0].to(np.int64), record.count - 1)
        code.finish(record.rows.of(np.int64)[choice] ^ -1)
