"""Where the values of a view lie in a contiguous tensor, for views that numpy cannot make too.

numpy must copy to reshape what was transposed or broadcast. A layout has no shape, only the order
of its values, so reshaping leaves it as it is.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise
from operator import mul
from typing import NamedTuple

import numpy as np

from circlet.model import Shape
from circlet.native.host import address_of_array


class Layout(NamedTuple):
    """Nested loops that visit the values in row-major order. It counts elements, and has some."""

    loops: tuple[tuple[int, int], ...]  # the length and the stride of each, the innermost first
    offset: int = 0

    @staticmethod
    def of(loops: Iterable[tuple[int, int]], offset: int = 0) -> Layout:
        """With as few loops as will do."""
        merged: list[tuple[int, int]] = []
        for length, stride in loops:
            if merged and math.prod(merged[-1]) == stride:
                merged[-1] = merged[-1][0] * length, merged[-1][1]
            elif length > 1:
                merged.append((length, stride))
        return Layout(tuple(merged), offset)

    @staticmethod
    def of_view(shape: Shape, view: Callable[[np.ndarray], np.ndarray]) -> Layout | None:
        """Of what a numpy function makes of a tensor. None if that is a copy, or runs backwards."""
        whole = np.empty(shape, np.uint8)  # never touched, so it takes no memory
        seen = view(whole)
        if min(seen.strides, default=0) < 0 or not np.may_share_memory(seen, whole):
            return None
        loops = zip(seen.shape[::-1], seen.strides[::-1], strict=True)
        return Layout.of(loops, address_of_array(seen) - address_of_array(whole))

    @staticmethod
    def of_broadcast(shape: Shape, wanted: Shape) -> Layout:
        own = [*shape[::-1], *[1] * len(wanted)]
        steps = zip(wanted[::-1], own, accumulate(own, mul, initial=1), strict=False)
        return Layout.of((length, stride * (size > 1)) for length, size, stride in steps)

    def through(self, view: Layout) -> Layout | None:
        """The same values, in the tensor of which theirs is that view. None if loops cannot say."""
        lengths = [length for length, _ in view.loops]
        places = list(accumulate(lengths, mul, initial=1))
        # The view's counters at the first value, and then at the last. None may carry.
        counters = [self.offset // place % n for place, n in zip(places, lengths, strict=False)]
        offset = view.offset + sum(n * s for n, (_, s) in zip(counters, view.loops, strict=True))
        loops = []
        for length, stride in self.loops:
            while length > 1 and stride:
                axis = sum(place <= stride for place in places) - 1
                step, rest = divmod(stride, places[axis])
                turns = min(length, -(-lengths[axis] // step))
                counters[axis] += (turns - 1) * step
                if rest or length % turns or counters[axis] >= lengths[axis]:
                    return None
                loops.append((turns, step * view.loops[axis][1]))
                length, stride = length // turns, stride * turns
            loops.append((length, 0))
        return Layout.of(loops, offset)

    def inverse(self, size: int) -> Layout | None:
        """From the view back to its tensor of that size, if it has each value once."""
        places = accumulate((length for length, _ in self.loops), mul, initial=1)
        pairs = sorted(zip(self.loops, places, strict=False), key=lambda pair: pair[0][1])
        if Layout.of((loop for loop, _ in pairs), self.offset) != Layout.of([(size, 1)]):
            return None
        return Layout.of((length, place) for (length, _), place in pairs)

    def strides(self, shape: Shape) -> list[int] | None:
        """As an array of that shape, which may be only the last axes, if each lies in one loop."""
        loops, strides, (left, stride) = iter(self.loops), [], (1, 0)
        for length in shape[::-1]:
            if left == 1 < length:
                left, stride = next(loops)
            if left % length:
                return None
            strides.append(stride)
            left, stride = left // length, stride * length
        return strides[::-1]


class Strided(NamedTuple):
    """A view that numpy can make."""

    shape: Shape
    strides: list[int]
    offset: int

    def __repr__(self) -> str:
        axes = ",".join(f"{n}:{stride}" for n, stride in zip(self.shape, self.strides, strict=True))
        return f"({axes})+{self.offset}"

    def of(self, array: np.ndarray) -> np.ndarray:
        size = array.itemsize
        strides = [stride * size for stride in self.strides]
        return np.ndarray(self.shape, array.dtype, array, self.offset * size, strides)


def as_batches(layouts: Sequence[Layout], matrices: Sequence[Shape]) -> list[Strided] | None:
    """Views of as many matrices of those shapes each, with batch axes that suit them all."""
    cuts = {1}
    for layout, matrix in zip(layouts, matrices, strict=True):
        ends = accumulate((length for length, _ in layout.loops), mul)
        cuts.update(max(end // math.prod(matrix), 1) for end in ends)
    if any(outer % inner for inner, outer in pairwise(sorted(cuts))):
        return None
    batch = [outer // inner for inner, outer in pairwise(sorted(cuts))][::-1]
    views = []
    for layout, matrix in zip(layouts, matrices, strict=True):
        if (strides := layout.strides(shape := (*batch, *matrix))) is None:
            return None
        views.append(Strided(shape, strides, layout.offset))
    return views
