"""Where each activation lies in a plan's one block of memory."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from circlet import budget
from circlet.native.memory import ALIGNMENT


class Lifetime(NamedTuple):
    size: int
    first: int  # the step that writes it
    last: int  # the last step that reads it


def plan_offsets(buffers: Sequence[Lifetime]) -> tuple[list[int], int]:
    """Each buffer's offset, and the arena's size. Largest first, each in the lowest gap."""
    table = np.array(buffers, np.int64).reshape(-1, 3)
    order = np.argsort(-table[:, 0], kind="stable")
    sizes, firsts, lasts = (np.ascontiguousarray(column) for column in table[order].T)
    starts = np.zeros_like(sizes)
    budget.spend(len(sizes) ** 2)
    for count, size in enumerate(sizes.tolist()):
        rivals = np.flatnonzero((firsts[:count] <= lasts[count]) & (lasts[:count] >= firsts[count]))
        starts[count] = _lowest_gap(starts[rivals], sizes[rivals], size)
    offsets = np.empty_like(starts)
    offsets[order] = starts
    return offsets.tolist(), int((starts + sizes).max(initial=0))


def _lowest_gap(starts: np.ndarray, sizes: np.ndarray, size: int) -> int:
    if not len(starts):
        return 0
    budget.spend(4 * budget.ELEMENT_WORK * len(starts))
    # A whole cache line for each small buffer would cost more memory than it saves time.
    alignment = ALIGNMENT if size >= 4 * ALIGNMENT else 16
    order = np.argsort(starts)
    ends = np.maximum.accumulate((starts + sizes)[order])
    candidates = np.concatenate([[0], -(-ends // alignment) * alignment])
    fits = np.append(candidates[:-1] + size <= starts[order], True)
    return int(candidates[fits.argmax()])
