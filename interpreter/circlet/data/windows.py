"""A series as one clip, or cut into windows, in constant memory."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from circlet.data.meanings import Meaning, Series, Values
from circlet.data.roles import Clock
from circlet.data.shapes import TooLongError, check_rows, fit_shape, without_batch
from circlet.data.sources import Source, describe
from circlet.errors import InputError
from circlet.model import TensorSpec
from circlet.model.checks import located

_MOST_PADDED = 3  # times its own length; the shortest words of Speech Commands last 0.37 of 1 s


def whole(series: Series, spec: TensorSpec, source: Source) -> Values:
    """As one sample. A dynamic axis takes the length that is needed."""
    with located(describe(source)):
        if -1 not in without_batch(spec).shape_signature:
            series = padded(series, math.prod(spec.shape) // max(math.prod(series.row), 1))
        try:  # first with no values, so that a long recording is refused before it is decoded
            shape = fit_shape(np.broadcast_to(False, (series.length, *series.row)), spec).shape
        except TooLongError as error:
            if series.meaning is not Meaning.SOUND:
                raise
            raise TooLongError(f"{error}; if those are features, give --frontend") from None
    return Values.one(np.concatenate(list(series.blocks())).reshape(shape), series.meaning)


def padded(series: Series, length: int) -> Series:
    """A sound that is a little short ends in silence."""
    if series.meaning is not Meaning.SOUND or series.length >= length:
        return series
    if series.length * _MOST_PADDED < length:
        raise InputError(
            f"it lasts {series.length / series.rate:.3g} s, which is too short to be padded with "
            f"silence to the model's {length / series.rate:.3g} s"
        )
    silence = np.zeros((length - series.length, *series.row))
    return series._replace(
        length=length, blocks=lambda: itertools.chain(series.blocks(), [silence])
    )


class Windows:
    """Of whole rows, each in the input's declared shape. By default they do not overlap."""

    def __init__(self, series: Series, spec: TensorSpec, hop: int | None) -> None:
        size, row = math.prod(spec.shape), math.prod(series.row)
        self.length = size // row if row else 0
        self.series, self._shape = padded(series, self.length), spec.shape
        if not 0 < self.length <= self.series.length or size % row:
            is_short = self.length and not size % row
            raise InputError(
                f"it has shape {[series.length, *series.row]}, whose rows do not make up frames "
                f"of input {spec.name!r} {list(spec.shape)}"
                + (f"; a frame takes {self.length} rows" if is_short else "")
            )
        check_rows(series.row, spec.shape, spec)
        self.hop = hop or self.length
        later, self.rest = divmod(self.series.length - self.length, self.hop)
        self.count = later + 1

    @property
    def clock(self) -> Clock:
        rate, length = self.series.rate or 1, self.length - 1 + self.series.span
        return Clock(self.hop / rate, length / rate, "s" if self.series.rate else "rows")

    def __iter__(self) -> Iterator[Values]:
        held, start = None, 0
        for block in self.series.blocks():
            held = block if held is None else np.concatenate([held, block])
            while start + self.length <= len(held):
                window = held[start : start + self.length]
                yield Values(window.reshape(1, *self._shape), self.series.meaning)
                start += self.hop
            held, start = held[start:], max(0, start - len(held))
