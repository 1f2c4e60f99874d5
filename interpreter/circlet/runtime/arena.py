"""Where each activation lies in one block of memory, which plans for other shapes share."""

import weakref
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from circlet.budget import ELEMENT_WORK, Budget
from circlet.native.host import address_of_array
from circlet.native.memory import ALIGNMENT

_ROUNDS = 3  # of placing all buffers, for each of the first orders


class SharedBlock:
    """Memory for plans that never run at once. It goes with the last plan that uses it."""

    def __init__(self, budget: Budget, what: str) -> None:
        self.allocated_bytes = 0  # ever
        self._budget, self._what = budget, what
        self._storage: Callable[[], np.ndarray | None] = lambda: None
        self._start = 0

    def at_least(self, size: int) -> np.ndarray:
        storage = self._storage()
        present = 0 if storage is None else storage.size - ALIGNMENT
        if storage is None or present < size:
            # Earlier plans keep the old block. Doubling bounds all of them together.
            storage = None
            size = max(size, 2 * present) if self._budget.has_room(4 * present) else size
            storage = self._budget.allocate((size + ALIGNMENT,), np.uint8, self._what)
            self._storage = weakref.ref(storage)
            self._start = -address_of_array(storage) % ALIGNMENT
            self.allocated_bytes += size
        return storage[self._start :]


class Lifetime(NamedTuple):
    size: int
    first: int  # the step that writes it
    last: int  # the last step that reads it


def plan_offsets(buffers: Sequence[Lifetime], budget: Budget) -> tuple[list[int], int]:
    """Each buffer's offset, and the arena's size: the best of a few orders, until one is tight."""
    numbers, attempts, tight = range(len(buffers)), [], _peak(buffers) * 257 // 256
    largest_first = sorted(numbers, key=lambda number: -buffers[number].size)
    for order in largest_first, sorted(largest_first, key=lambda number: buffers[number].first):
        for _ in range(_ROUNDS):
            offsets, size = _place(buffers, order, budget)
            if size <= tight:
                return offsets, size
            attempts.append((size, offsets))
            # Those that stuck out get to choose first.
            fits = [offsets[number] + buffers[number].size <= tight for number in numbers]
            order = sorted(order, key=fits.__getitem__)
    return min(attempts)[::-1]


def _peak(buffers: Sequence[Lifetime]) -> int:
    changes = [(first, size) for size, first, _ in buffers]
    changes += [(last + 1, -size) for size, _, last in buffers]
    return max(accumulate(change for _, change in sorted(changes)), default=0)


def _place(buffers: Sequence[Lifetime], order: list[int], budget: Budget) -> tuple[list[int], int]:
    """Each in the lowest gap that those before it have left."""
    budget.spend(len(buffers) ** 2)
    _, firsts, lasts = np.array([buffers[number] for number in order]).reshape(-1, 3).T.copy()
    offsets = [0] * len(buffers)
    spans: list[tuple[int, int]] = []
    for count, number in enumerate(order):
        size, first, last = buffers[number]
        [rivals] = ((firsts[:count] <= last) & (lasts[:count] >= first)).nonzero()
        budget.spend(16 * ELEMENT_WORK * len(rivals))
        start = offsets[number] = _lowest_gap(sorted([spans[i] for i in rivals.tolist()]), size)
        spans.append((start, start + size))
    return offsets, max((end for _, end in spans), default=0)


def _lowest_gap(taken: Sequence[tuple[int, int]], size: int) -> int:
    # A whole cache line for each small buffer would cost more memory than it saves time.
    alignment = ALIGNMENT if size >= 4 * ALIGNMENT else min(1 << (size // 2).bit_length(), 16)
    candidate = 0
    for start, end in taken:
        if candidate + size <= start:
            break
        if end > candidate:
            candidate = -(-end // alignment) * alignment
    return candidate
