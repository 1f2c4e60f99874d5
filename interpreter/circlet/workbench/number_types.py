"""Gives numbers the type that tells their meaning: floats are real values, integers stored ones."""

import math

import numpy as np

from circlet.data.shapes import may_be_picture
from circlet.errors import InputError
from circlet.model import TensorSpec


def real_or_stored(array: np.ndarray, spec: TensorSpec, raw: bool) -> np.ndarray:
    """Refuses an array whose type does not show which of the two it holds."""
    if spec.quantization and raw and array.dtype.kind == "f":
        raise InputError(
            f"input {spec.name!r} is {array.dtype}, but with --raw it must be {spec.type} values"
        )
    if spec.quantization and not raw and array.dtype.kind in "biu" and array.dtype != spec.dtype:
        raise InputError(
            f"input {spec.name!r} is quantised {spec.type}, and {array.dtype} values may be "
            "real or stored: save real ones as floats, or give --raw for stored ones"
        )
    is_float_picture = spec.dtype.kind == "f" and len(spec.shape) == 4 and may_be_picture(spec)
    if is_float_picture and array.dtype == np.uint8 and not raw:
        raise InputError(
            f"input {spec.name!r} is {spec.type}, and uint8 values may be pixels that are not yet "
            "normalised: save real values as floats, or give the picture itself"
        )
    return array


def from_written(numbers: np.ndarray, spec: TensorSpec, raw: bool) -> np.ndarray:
    """Text has no types, so 3 and 3.0 mean the same: a real value unless `raw`."""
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


def from_bytes(content: bytes, spec: TensorSpec) -> np.ndarray:
    size = math.prod(spec.shape) * spec.dtype.itemsize
    if len(content) != size or spec.dtype == object:
        raise InputError(
            f"it has {len(content)} raw bytes, expected {size} for {spec.name!r}, "
            f"which is {spec.type} {list(spec.shape)}"
        )
    return np.frombuffer(content, spec.dtype).reshape(spec.shape)
