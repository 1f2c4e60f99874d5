"""What all formats of data sets have in common."""

import itertools
import math
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from circlet.errors import InputError

SAMPLE_BYTES = 2**31  # no tensor is larger, so a file that declares more is not unpacked

# Samples stacked along the first axis, or else listed: as arrays, untyped bytes or sources.
Samples = np.ndarray | list[Any]


@dataclass(frozen=True)
class Column:
    """One value for each sample."""

    name: str
    count: int
    shape: tuple[int, ...]  # of the first sample
    dtype: np.dtype
    batches: Callable[[int], Generator[Samples, None, None]]  # takes the samples in a batch


def listed_column(name: str, values: Samples) -> Column:
    """Of what is in memory already."""

    def batches(size: int) -> Generator[Samples, None, None]:
        yield from (values[start : start + size] for start in range(0, len(values), size))

    if isinstance(values, list):
        return Column(name, len(values), (), np.dtype(object), batches)
    return Column(name, len(values), values.shape[1:], values.dtype, batches)


def iterated_column(
    name: str, count: int, shape: tuple[int, ...], items: Callable[[], Iterator[Any]]
) -> Column:
    """Of samples that are made one by one."""

    def batches(size: int) -> Generator[Samples, None, None]:
        rest = items()
        while batch := list(itertools.islice(rest, size)):
            yield batch

    return Column(name, count, shape, np.dtype(object), batches)


def first_samples(column: Column, count: int) -> Column:
    def batches(size: int) -> Generator[Samples, None, None]:
        with closing(column.batches(size)) as whole:
            for start, values in zip(range(0, count, size), whole, strict=False):
                yield values[: count - start]

    return replace(column, count=min(count, column.count), batches=batches)


def stacked(arrays: Sequence[np.ndarray]) -> Samples:
    """Where they are alike."""
    is_even = len({(array.shape, array.dtype) for array in arrays}) == 1
    return np.stack(arrays) if is_even else list(arrays)


def check_sample_size(path: Path, name: str, shape: Sequence[int], dtype: np.dtype) -> None:
    if not dtype.itemsize:
        raise InputError(f"{path}: {name!r} has the type {dtype}, which holds nothing")
    if not 0 <= (size := math.prod(shape) * dtype.itemsize) < SAMPLE_BYTES:
        raise InputError(f"{path}: a sample of {name!r} has {size:,} bytes, expected under 2 GiB")
