"""The attribute `steps` of a CHAIN."""

from collections.abc import Sequence
from typing import NamedTuple

from circlet.model import Shape
from circlet.native.routines.elementwise import Formula


class Steps(NamedTuple):
    names: str
    formula: Formula
    shapes: Sequence[Shape]  # of the result, then of each input, as they broadcast
    has_rows: bool  # whether the formula takes statistics along their last axis

    def __str__(self) -> str:
        return self.names
