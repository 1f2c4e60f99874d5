"""A copy between any two views of one shape: the inner loops of SPLIT, CONCATENATION and kin."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from circlet.budget import Budget
from circlet.native.memory import byte_runs, grid_offsets
from circlet.native.routine import Address, Call, Integer, ScalarRoutine

_LONG_RUN = 2048  # bytes from which the C library's memcpy is the fastest
_CACHED_BYTES = 2**23  # a larger copy waits for memory, and maybe for fresh pages
_SHUFFLED_STEPS = (2, 3, 4)  # in runs: LLVM turns these into whole loads and a shuffle


class StridedCopy(ScalarRoutine):
    """An item copies `count` runs of contiguous bytes."""

    chunk: int  # bytes moved at once, at most a run; 0 leaves a whole run to memcpy
    is_single: bool  # a run is one chunk
    gathers_every: int = 0  # if set: the source's step in runs, with a contiguous target

    class Record(NamedTuple):
        target: Address
        source: Address
        starts: Address  # int64 offsets (target, source) of each item
        count: Integer
        target_step: Integer
        source_step: Integer
        run: Integer

    def loops(self) -> Callable[..., int]:
        from circlet.native.jit.scalar import move, typed

        chunk, is_single, every = self.chunk, self.is_single, self.gathers_every
        longs, elements = typed("int64"), typed(f"u{chunk if every else 1}")

        def copy(
            begin: int,
            end: int,
            target: Any,
            source: Any,
            starts: Any,
            count: int,
            target_step: int,
            source_step: int,
            run: int,
        ) -> int:
            for item in range(begin, end):
                to, start = longs(starts)[2 * item], longs(starts)[2 * item + 1]
                if every:
                    to, start = to // chunk, start // chunk
                    for index in range(count):
                        elements(target)[to + index] = elements(source)[start + every * index]
                    continue
                for _ in range(count):
                    if chunk == 0:
                        move(target, to, source, start, run)
                    elif is_single:
                        move(target, to, source, start, chunk)
                    else:
                        done = 0
                        while done < run - chunk:
                            move(target, to + done, source, start + done, chunk)
                            done += chunk
                        # The last chunk overlaps, so that none is partial.
                        move(target, to + run - chunk, source, start + run - chunk, chunk)
                    to, start = to + target_step, start + source_step
            return 0

        return copy


def copy_call(budget: Budget, target: np.ndarray, source: np.ndarray) -> Call:
    """For views of one shape and element size that do not overlap."""
    counts, steps, run = byte_runs(target, source)
    axis = _inner_axis(counts)
    count = counts.pop(axis) if counts else 1
    target_step, source_step = (step.pop(axis) if step else 0 for step in steps)
    starts = np.stack([grid_offsets(budget, tuple(counts), tuple(step)) for step in steps], 1)
    chunk = 0 if run >= _LONG_RUN else min(1 << (run.bit_length() - 1), 64)
    every = source_step // run
    is_shuffled = (
        run == chunk == target_step == target.itemsize <= 4
        and every in _SHUFFLED_STEPS
        and source_step == every * run
        and not np.any(starts % run)
    )
    routine = StridedCopy(chunk, run == chunk, every if is_shuffled else 0)
    record = StridedCopy.Record(target, source, starts, count, target_step, source_step, run)
    moved = 32 if target.nbytes < _CACHED_BYTES else 4  # bytes in the time of an instruction
    return Call(routine, record, len(starts), len(starts) * count * (2 + run // moved))


def _inner_axis(counts: list[int]) -> int:
    """The last axis that is long enough to be worth an item, or else the longest."""
    return max(range(len(counts)), key=lambda axis: (min(counts[axis], 16), axis), default=0)
