"""What readers give: values as the file has them, with what they mean."""

import math
from collections.abc import Callable, Iterator
from enum import Enum
from typing import NamedTuple

import numpy as np

from circlet.errors import InputError
from circlet.model import Shape, TensorSpec


class Meaning(Enum):
    REAL = "real values"
    STORED = "the values that the tensor stores"
    PIXELS = "from 0 for black to 255 for white"
    SOUND = "from -1 to 1"
    TYPED = "an array, whose type tells which of the first three it holds"
    WRITTEN = "numbers in text, where 3 and 3.0 are the same: real, unless the options say else"


class Values(NamedTuple):
    array: np.ndarray  # with the samples along the first axis
    meaning: Meaning

    @classmethod
    def one(cls, sample: np.ndarray, meaning: Meaning) -> "Values":
        return cls(sample[np.newaxis], meaning)


class Series(NamedTuple):
    """Rows that follow each other, such as a sound's samples or a log's lines, read in blocks."""

    length: int
    row: Shape  # with no axis of length 1
    meaning: Meaning
    blocks: Callable[[], Iterator[np.ndarray]]
    rate: float = 0  # rows in a second, if that is known
    span: float = 1  # how long a row lasts, in steps between rows: a frame of sound may overlap

    @classmethod
    def of(cls, array: np.ndarray, meaning: Meaning) -> "Series":
        rows = np.atleast_1d(np.squeeze(array))
        return cls(len(rows), rows.shape[1:], meaning, lambda: iter([rows]))


def as_values(content: Values | np.ndarray | bytes, spec: TensorSpec) -> Values:
    """One sample, as a data set's column lists it."""
    if isinstance(content, Values):
        return content
    if type(content) is not bytes:
        return Values.one(np.asarray(content), Meaning.TYPED)
    size = math.prod(spec.shape) * spec.dtype.itemsize
    if len(content) != size or spec.dtype == object:
        raise InputError(
            f"it has {len(content)} raw bytes, expected {size} for {spec.name!r}, "
            f"which is {spec.type} {list(spec.shape)}"
        )
    return Values.one(np.frombuffer(content, spec.dtype).reshape(spec.shape), Meaning.STORED)
