"""Boxes and their overlaps. A box is its top, left, bottom and right, in float32."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value

SPARE_BOXES = 16  # room for a whole vector after the last box
# Kept boxes have columns of 32 bits: the four sides, then these.
NUMBERS, CLASSES, COLUMNS = 4, 5, 6


class KeptBoxes(NamedTuple):
    """Those that suppression has let through, as [COLUMNS, capacity]."""

    code: Code
    memory: Pointer
    capacity: Value

    @staticmethod
    def of_image(code: Code, record: Any, image: Value) -> "KeptBoxes":
        """From a record with the fields `kept` and `capacity`."""
        memory = record.kept.of(np.int32) + image * COLUMNS * record.capacity
        return KeptBoxes(code, memory, record.capacity)

    @property
    def numbers(self) -> Pointer:
        return self.memory.of(np.int32) + NUMBERS * self.capacity

    @property
    def classes(self) -> Pointer:
        return self.memory.of(np.int32) + CLASSES * self.capacity

    def sides(self, place: Value) -> list[Pointer]:
        return [self.memory.of(np.float32) + (side * self.capacity + place) for side in range(4)]

    def add(self, place: Value, box: Sequence[Value], number: Value) -> None:
        for pointer, side in zip(self.sides(place), box, strict=True):
            pointer.store(side)
        self.numbers[place] = number.to(np.int32)

    def overlaps(self, box: Sequence[Value], start: Value, lanes: int) -> Value:
        """Intersection over union with each box from `start` on. It is 0 without an area."""
        code, others = self.code, [side.load(lanes) for side in self.sides(start)]
        lows = [code.at_least(others[axis], box[axis]) for axis in (0, 1)]
        highs = [code.at_most(others[axis], box[axis]) for axis in (2, 3)]
        height, width = (
            code.at_least(high - low, 0) for low, high in zip(lows, highs, strict=True)
        )
        ratio = height * width / (_area(box) + _area(others) - height * width)
        return code.select(ratio > 0, ratio, 0)


def count_lanes(code: Code, holds: Value, count: Value) -> Value:
    """In how many of its first `count` lanes a condition holds."""
    ones = code.keep(holds.to(np.int32), count, 0)
    return code.reduce(ones, lambda left, right: left + right).to(np.int64)


def _area(box: Sequence[Value]) -> Value:
    return (box[2] - box[0]) * (box[3] - box[1])
