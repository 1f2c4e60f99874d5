"""The parts of a data set, by what they are to a model."""

import math
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from circlet.arguments import check_positive, checked_fields
from circlet.data.formats.columns import Column, Samples, first_samples
from circlet.data.formats.suffixes import format_by_suffix
from circlet.errors import InputError
from circlet.model import TensorSpec

INPUT_NAMES = ("x", "input", "inputs")
TARGET_NAMES = ("target", "targets", "y")

_CLASSES_SURVEYED = 2**21
# A batch depends on the data and the model alone, so that sums do not depend on the workers.
_BATCH_SAMPLES = 64
_BATCH_VALUES = 65536


class NoSamplesError(InputError):
    """Nothing in the file has the shape of a series of the model's inputs."""


@checked_fields
@dataclass(frozen=True)
class Keys:
    """Names of arrays or columns, or other files, for what is not plain from the data."""

    inputs: Sequence[str] = ()
    classes: str | None = None
    expected: Sequence[str] = ()
    masks: str | PathLike | None = None  # a folder with a picture of classes for each picture


class Batch(NamedTuple):
    names: list[str]
    columns: list[Samples]  # as in `DataSet.columns`


class Clock(NamedTuple):
    """Where the windows of a recording lie."""

    hop: float
    length: float
    unit: str  # "s", or "rows" where the rate is unknown


@dataclass(frozen=True)
class DataSet:
    inputs: list[Column]
    classes: Column | None = None
    expected: dict[int, Column] = field(default_factory=dict)  # by the output's position
    name_of: Callable[[int], str] = "sample {}".format
    masks: Column | None = None  # of paths
    is_one_run: bool = False  # whose inputs may be batches, or resized
    has_media: bool = False  # then the options on pictures and sound are not for its arrays
    clock: Clock | None = None  # if the samples are windows
    recordings: Sequence[int] = ()  # how many windows each has, if there are several
    files: Sequence[str] = ()  # their names below the folder, if each is a sample

    @property
    def count(self) -> int:
        return self.inputs[0].count if self.inputs else 1

    @property
    def columns(self) -> list[Column]:
        return [*self.inputs, *self.expected.values(), *filter(None, [self.classes, self.masks])]

    def count_within(self, limit: int | None) -> int:
        check_positive(limit=limit)
        return min(self.count, limit or self.count)

    def batches(self, specs: Sequence[TensorSpec], total: int) -> Generator[Batch, None, None]:
        """Of the first `total` samples, sized for the largest of these tensors."""
        shapes = [(), *(spec.shape for spec in specs), *(each.shape for each in self.columns)]
        size = max(1, min(_BATCH_SAMPLES, _BATCH_VALUES // max(map(math.prod, shapes))))
        with ExitStack() as stack:
            readers = [stack.enter_context(closing(each.batches(size))) for each in self.columns]
            for start in range(0, total, size):
                names = list(map(self.name_of, range(start, min(start + size, total))))
                yield Batch(names, [next(reader)[: len(names)] for reader in readers])


def for_limit(data: DataSet, limit: int | None) -> DataSet:
    """Classes are held whole. Those past the limit only help to number and check the others."""
    if limit is None or data.classes is None:
        return data
    return replace(data, classes=first_samples(data.classes, max(limit, _CLASSES_SURVEYED)))


def check_has_inputs(inputs: Sequence[TensorSpec]) -> None:
    if not inputs:
        raise InputError("the model has no input, so it takes no data set")


def is_file(key: str | Path | None) -> bool:
    return key is not None and format_by_suffix(key) in ("array", "archive", "table")


def own_keys(keys: Sequence[str | None]) -> list[str]:
    """Those that name a part of the data set itself."""
    return [key for key in keys if key is not None and not is_file(key)]


def has_single_score(outputs: Sequence[TensorSpec]) -> bool:
    return all(math.prod(spec.shape) == 1 for spec in outputs)


def is_one_hot(rows: np.ndarray) -> np.ndarray:
    return (np.count_nonzero(rows, axis=1) == 1) & (rows.max(axis=1) == 1)


def may_be_stored_elsewhere(dtype: np.dtype, spec: TensorSpec) -> bool:
    """Narrow integers for a float output are likely a quantised twin's, and mean nothing here."""
    return spec.dtype.kind == "f" and dtype.kind in "iu" and dtype.itemsize <= 2
