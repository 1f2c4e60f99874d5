"""The one way from values with a meaning to those that an input stores."""

import logging
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from circlet.data.meanings import Meaning, Values
from circlet.data.options import InputOptions
from circlet.data.pixels import has_channels_first, stored_pixels
from circlet.data.shapes import batched
from circlet.data.sounds import from_sound
from circlet.errors import InputError
from circlet.model import TensorSpec
from circlet.units import Fit
from circlet.values import as_real, round_to_grid, to_stored

logger = logging.getLogger("circlet.inputs")

_BLOCK_VALUES = 2**18  # quantised at a time, since the steps between take many times their memory


class Stored(NamedTuple):
    array: np.ndarray
    real: np.ndarray | None  # before it was rounded and clamped; None if it came as integers


def store(values: Values, spec: TensorSpec, options: InputOptions) -> Stored:
    """Each sample has the input's shape already."""
    array = _real_or_stored(values, spec, options)
    spec, real = batched(spec), array if array.dtype.kind == "f" else None
    if spec.quantization and real is not None:
        whole = not spec.quantization.is_per_tensor or real.size <= _BLOCK_VALUES
        blocks = [real] if whole else np.array_split(real.ravel(), real.size // _BLOCK_VALUES)
        array = np.concatenate([round_to_grid(as_real(block, spec), spec) for block in blocks])
        array = array.reshape(real.shape)
    stored = to_stored(array, spec)
    if stored.dtype.kind == "f" and stored.dtype != array.dtype:
        for lost in array[np.isinf(stored) & np.isfinite(array)][:1]:
            raise InputError(f"input {spec.name!r} is {spec.type}, which cannot hold {lost:g}")
    return Stored(stored, real)


def _real_or_stored(values: Values, spec: TensorSpec, options: InputOptions) -> np.ndarray:
    """Floats are real values, and integers stored ones."""
    match values.meaning:
        case Meaning.PIXELS:
            return _from_pixels(values.array, spec, options)
        case Meaning.SOUND:
            return from_sound(values.array, spec, options)
        case Meaning.WRITTEN if spec.dtype != object:
            return from_written(values.array, spec, options.raw)
        case Meaning.TYPED if spec.quantization:
            _check_type(values.array.dtype, spec, options.raw)
        case Meaning.REAL if spec.quantization and values.array.dtype.kind != "f":
            return values.array.astype(np.float64)
    return values.array


def _check_type(dtype: np.dtype, spec: TensorSpec, raw: bool) -> None:
    if raw and dtype.kind == "f":
        raise InputError(
            f"input {spec.name!r} is {dtype}, but with --raw it must be {spec.type} values"
        )
    if not raw and dtype.kind in "biu" and dtype != spec.dtype:
        raise InputError(
            f"input {spec.name!r} is quantised {spec.type}, and {dtype} values may be "
            "real or stored: save real ones as floats, or give --raw for stored ones"
        )


def from_written(numbers: np.ndarray, spec: TensorSpec, raw: bool) -> np.ndarray:
    if spec.dtype.kind in "fc" or (spec.quantization and not raw):
        return numbers.astype(np.float64)
    if numbers.dtype.kind == "f":
        is_whole = (np.rint(numbers) == numbers) & (np.abs(numbers) <= 2**53)
        if not is_whole.all():
            raise InputError(
                f"it has {numbers[~is_whole][0]}, but input {spec.name!r} takes {spec.type} values"
            )
        numbers = numbers.astype(np.int64)
    is_truth = spec.dtype.kind == "b" and np.isin(numbers, (0, 1)).all()
    return numbers.astype(bool) if is_truth else numbers


def _from_pixels(pixels: np.ndarray, spec: TensorSpec, options: InputOptions) -> np.ndarray:
    if (normalization := options.normalization_of(spec)) is None:
        return stored_pixels(pixels.astype(np.float32), spec, options.raw)
    channels = -3 if has_channels_first(spec, options.layout) else -1
    real = np.moveaxis(normalization.apply(np.moveaxis(pixels, channels, -1)), -1, channels)
    is_plain = spec.dtype.kind in "iu" and not spec.quantization
    return from_written(real.round(6), spec, raw=True) if is_plain else real


def add_up(fits: Iterable[Fit]) -> list[Fit]:
    """One for each input."""
    totals: dict[object, Fit] = {}
    for fit in fits:
        totals.setdefault((fit.name, fit.ends), Fit(fit.name, fit.ends)).merge(fit)
    return list(totals.values())


def judge(fits: Iterable[Fit]) -> None:
    """Refuses values in the wrong units, and tells of outliers."""
    for fit in add_up(fits):
        fit.check()
        if fit.clamped:
            logger.warning(
                "%d of %d values lie outside what input %r can hold, and were clamped",
                *(fit.clamped, fit.values, fit.name),
            )
