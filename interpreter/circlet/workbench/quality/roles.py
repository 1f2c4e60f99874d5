"""The parts of a data set, by what they are to a model."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from circlet.arguments import checked_fields
from circlet.data.formats.columns import Column, first_samples
from circlet.data.formats.hdf5 import HDF5_SUFFIXES, hdf5_columns
from circlet.data.formats.numpy_files import npy_columns, npz_columns
from circlet.data.formats.tables import TABLE_SUFFIXES
from circlet.errors import InputError
from circlet.model import TensorSpec

SHEETS = TABLE_SUFFIXES
ARCHIVES: Mapping[str, Callable[[Path], list[Column]]] = {
    ".npz": npz_columns,
    ".npy": npy_columns,
    **dict.fromkeys(HDF5_SUFFIXES, hdf5_columns),
}
INPUT_NAMES = ("x", "input", "inputs")
TARGET_NAMES = ("target", "targets", "y")

_CLASSES_SURVEYED = 2**21


class NoSamplesError(InputError):
    """Nothing in the file has the shape of a series of the model's inputs."""


@checked_fields
@dataclass(frozen=True)
class Keys:
    """Names of arrays or columns, or other files, for what is not plain from the data."""

    inputs: Sequence[str] = ()
    classes: str | None = None
    expected: Sequence[str] = ()


@dataclass(frozen=True)
class DataSet:
    inputs: list[Column]
    classes: Column | None = None
    expected: dict[int, Column] = field(default_factory=dict)  # by the output's position
    name_of: Callable[[int], str] = "sample {}".format

    @property
    def count(self) -> int:
        return self.inputs[0].count

    @property
    def columns(self) -> list[Column]:
        return [*self.inputs, *self.expected.values(), *filter(None, [self.classes])]


def for_limit(data: DataSet, limit: int | None) -> DataSet:
    """Classes are held whole. Those past the limit only help to number and check the others."""
    if limit is None or data.classes is None:
        return data
    return replace(data, classes=first_samples(data.classes, max(limit, _CLASSES_SURVEYED)))


def is_file(key: str | None) -> bool:
    return key is not None and Path(key).suffix.lower() in (*ARCHIVES, *SHEETS)


def own_keys(keys: Sequence[str | None]) -> list[str]:
    """Those that name a part of the data set itself."""
    return [key for key in keys if key is not None and not is_file(key)]


def has_single_score(outputs: Sequence[TensorSpec]) -> bool:
    return all(math.prod(spec.shape) == 1 for spec in outputs)


def is_one_hot(rows: np.ndarray) -> np.ndarray:
    return (np.count_nonzero(rows, axis=1) == 1) & (rows.max(axis=1) == 1)
