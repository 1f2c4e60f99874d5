"""The size of tflite-micro's activation arena, which its own reports call the head."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from circlet.model import Operator
from circlet.workbench.micro.lifetimes import NEVER, Buffer, Lifetimes


class Moment(NamedTuple):
    subgraph: int
    operator: Operator | None  # None at the subgraph's start
    live_bytes: int


class Arena(NamedTuple):
    size: int
    unknown: list[str]  # what is not modelled, and so makes `size` a lower bound
    moments: list[Moment]


def simulate_arena(lifetimes: Lifetimes) -> Arena:
    buffers = lifetimes.buffers
    fixed = _fixed(buffers)
    unused, *live = _live_bytes(buffers, fixed, len(lifetimes.moments))
    # A greedy plan of the known buffers is no lower bound: one more can make it smaller.
    size = max(unused, *live, _end(fixed)) if lifetimes.unknown else _end(place_buffers(buffers))
    moments = [Moment(*moment, used) for moment, used in zip(lifetimes.moments, live, strict=True)]
    return Arena(size, list(lifetimes.unknown), moments)


def _fixed(buffers: Sequence[Buffer]) -> dict[Buffer, int]:
    return {buffer: buffer.offset for buffer in buffers if buffer.offset is not None}


def place_buffers(buffers: Sequence[Buffer]) -> dict[Buffer, int]:
    """Largest first and, among equals, last first; each in the lowest gap that is free for it."""
    fixed = _fixed(buffers)
    free = [buffer for buffer in reversed(buffers) if buffer not in fixed]
    order = [*fixed, *sorted(free, key=lambda buffer: -buffer.size)]
    firsts, lasts = np.array([(each.first, each.last) for each in order]).reshape(-1, 2).T
    offsets = dict(fixed)
    for count, buffer in enumerate(order[len(fixed) :], len(fixed)):
        rivals = np.flatnonzero((firsts[:count] <= buffer.last) & (lasts[:count] >= buffer.first))
        taken = ((offsets[order[k]], order[k].size) for k in rivals)
        offsets[buffer] = lowest_gap(taken, buffer.size)
    return offsets


def lowest_gap(taken: Iterable[tuple[int, int]], size: int) -> int:
    """`taken` are offsets with sizes."""
    offset = 0
    for start, length in sorted(taken):
        if start - offset >= size:
            break
        offset = max(offset, start + length)
    return offset


def _end(offsets: dict[Buffer, int]) -> int:
    return max((offset + buffer.size for buffer, offset in offsets.items()), default=0)


def _live_bytes(buffers: Sequence[Buffer], fixed: dict[Buffer, int], count: int) -> list[int]:
    """At the time NEVER, and then at each moment."""
    changes = [0] * (count + 2)
    spans: list[list[tuple[int, int]]] = [[] for _ in range(count + 1)]
    for buffer in buffers:
        start, stop = buffer.first - NEVER, buffer.last - NEVER + 1
        if buffer in fixed:
            for own in spans[start:stop]:
                own.append((fixed[buffer], fixed[buffer] + buffer.size))
        else:
            changes[start] += buffer.size
            changes[stop] -= buffer.size
    return [free + _covered(own) for free, own in zip(accumulate(changes), spans, strict=False)]


def _covered(spans: Iterable[tuple[int, int]]) -> int:
    """An offline plan may let buffers overlap."""
    total = reached = 0
    for start, stop in sorted(spans):
        total += max(stop - max(start, reached), 0)
        reached = max(reached, stop)
    return total
