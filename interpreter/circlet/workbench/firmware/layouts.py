"""Searches for a tight layout of buffers whose lifetimes are known."""

import random
from collections.abc import Iterator, Sequence

import numpy as np

from circlet.workbench.micro.arena import lowest_gap
from circlet.workbench.micro.lifetimes import NEVER, Buffer

_MOST_ROUNDS = 2000
_MOST_WORK = 1_000_000  # buffers placed, and their rivals looked at


def peak(buffers: Sequence[Buffer]) -> int:
    """The most bytes that are in use at once, which no layout can beat."""
    used = [buffer for buffer in buffers if buffer.last != NEVER]
    events = [(each.first, each.size) for each in used]
    events += [(each.last + 1, -each.size) for each in used]
    return int(np.cumsum([0, *(change for _, change in sorted(events))]).max())


def layouts(buffers: Sequence[Buffer]) -> Iterator[tuple[int, list[int]]]:
    """Ends and offsets, of one attempt after another.

    The best layout is what some order gives if each buffer takes the lowest gap. The search starts
    with the largest first, and each round moves one that ended too high to an earlier place.
    """
    sizes, rivals = [buffer.size for buffer in buffers], _rivals(buffers)
    work, least = len(buffers) + sum(map(len, rivals)), peak(buffers)
    chance = random.Random(0)
    order = sorted(range(len(buffers)), key=lambda k: -sizes[k])
    best, best_end = order, None
    for attempt in range(1, min(_MOST_ROUNDS, _MOST_WORK // max(work, 1) + 2)):
        placed: dict[int, tuple[int, int]] = {}
        for k in order:
            placed[k] = (
                lowest_gap([placed[r] for r in rivals[k] if r in placed], sizes[k]),
                sizes[k],
            )
        end = max(map(sum, placed.values()), default=0)
        yield end, [placed[k][0] for k in range(len(buffers))]
        if not (high := [k for k in order if sum(placed[k]) > least]):
            return
        if best_end is None or end <= best_end:
            best, best_end = order, end
        order = list(best if attempt % 50 == 0 else order)
        for k in high:
            if chance.random() < 0.5:
                place = order.index(k)
                order.insert(chance.choice([0, chance.randint(0, place)]), order.pop(place))


def _rivals(buffers: Sequence[Buffer]) -> list[list[int]]:
    """A buffer that nothing uses has none."""
    firsts, lasts = np.array([(each.first, each.last) for each in buffers]).reshape(-1, 2).T
    return [
        np.flatnonzero((firsts <= each.last) & (lasts >= max(each.first, 0))).tolist()
        if each.last != NEVER
        else []
        for each in buffers
    ]
