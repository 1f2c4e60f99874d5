"""Arrays as routines see them."""

import functools
import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from circlet.budget import Budget
from circlet.native.host import address_of_array

ALIGNMENT = 64  # a cache line, and the widest vector
_PART_BYTES = 2**24


def aligned_zeros(shape: int | tuple[int, ...], dtype: DTypeLike = np.uint8) -> np.ndarray:
    size = (shape if isinstance(shape, int) else math.prod(shape)) * np.dtype(dtype).itemsize
    storage = np.zeros(size + ALIGNMENT, np.uint8)
    return np.ndarray(shape, dtype, storage, -address_of_array(storage) % ALIGNMENT)


def aligned(values: ArrayLike, dtype: DTypeLike | None = None) -> np.ndarray:
    """A contiguous copy that starts on a cache line."""
    values = np.asarray(values)
    result = aligned_zeros(values.shape, values.dtype if dtype is None else dtype)
    np.copyto(result, values, casting="unsafe")
    return result


def pack_rows(rows: list[np.ndarray]) -> np.ndarray:
    """Arrays of shape [vectors, any], joined as bytes."""
    return aligned(np.concatenate([np.ascontiguousarray(row).view(np.uint8) for row in rows], 1))


def grid_offsets(budget: Budget, counts: tuple[int, ...], steps: tuple[int, ...]) -> np.ndarray:
    """The offset of every point of a grid, in row-major order."""
    budget.check_temporary("a table of offsets", counts, np.int64)
    lines = [np.arange(n) * step for n, step in zip(counts, steps, strict=True) if n != 1]
    return functools.reduce(np.add.outer, lines).ravel() if lines else np.zeros(1, np.int64)


def in_parts(target: np.ndarray, source: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Views of one shape, cut so that no copy keeps Ctrl-C waiting."""
    if target.nbytes <= _PART_BYTES:
        yield target, source
    elif step := len(target) * _PART_BYTES // target.nbytes:
        for start in range(0, len(target), step):
            yield target[start : start + step], source[start : start + step]
    else:
        for rows in zip(target, source, strict=True):
            yield from in_parts(*rows)


def assign(target: np.ndarray, source: np.ndarray) -> None:
    """target[...] = source, for arrays of one shape, with Ctrl-C seen on the way."""
    if target.nbytes <= _PART_BYTES:
        target[...] = source
    else:
        for to, part in in_parts(target, source):
            to[...] = part


def copied(array: np.ndarray, dtype: np.dtype | None = None) -> np.ndarray:
    """A contiguous copy, made by `assign`."""
    result = np.empty(array.shape, array.dtype if dtype is None else dtype)
    assign(result, array)
    return result


def merge_axes(
    shape: tuple[int, ...], *strides: tuple[int, ...]
) -> tuple[list[int], list[list[int]]]:
    """The fewest axes that walk several arrays of one shape in the same order."""
    counts: list[int] = []
    steps: list[list[int]] = [[] for _ in strides]
    for axis, count in enumerate(shape):
        if count == 1:
            continue
        pairs = list(zip(steps, strides, strict=True))
        if counts and all(merged[-1] == own[axis] * count for merged, own in pairs):
            count *= counts.pop()
            for merged in steps:
                merged.pop()
        counts.append(count)
        for merged, own in pairs:
            merged.append(own[axis])
    return counts, steps


def byte_runs(first: np.ndarray, second: np.ndarray) -> tuple[list[int], list[list[int]], int]:
    """`merge_axes` over the second's shape, down to runs contiguous in both; and a run's bytes."""
    with_bytes = (*second.shape, second.itemsize)
    counts, steps = merge_axes(with_bytes, (*first.strides, 1), (*second.strides, 1))
    if counts and steps[0][-1] == steps[1][-1] == 1:
        return counts[:-1], [step[:-1] for step in steps], counts[-1]
    return counts, steps, 1
