"""Between what callers pass and what tensors hold. Nothing is cast silently."""

from typing import Any

import numpy as np

from circlet.errors import InputError
from circlet.model import TensorSpec
from circlet.native.rounding import round_away


def to_stored(value: Any, spec: TensorSpec) -> np.ndarray:
    """`value` in the tensor's own type, if that keeps its meaning."""
    if type(value) is np.ndarray and value.dtype == spec.dtype and spec.dtype != object:
        array = value
    elif spec.dtype == object:
        array = _to_strings(value, spec)
    else:
        array = _to_numbers(_as_array(value, spec), spec)
    # A tensor without a shape may be a scalar or of unknown rank; the file need not say which.
    if spec.shape and array.ndim != len(spec.shape):
        raise InputError(
            f"input {spec.name!r} has shape {list(array.shape)}, "
            f"expected {len(spec.shape)} dimensions as in {list(spec.shape_signature)}"
        )
    return array


def quantize(value: Any, spec: TensorSpec) -> Any:
    """Real values as a quantised tensor stores them, rounded as QUANTIZE does, and clamped."""
    if spec.quantization is None:
        return value
    array = _as_array(value, spec)
    if array.dtype.kind not in "biuf":
        raise InputError(f"input {spec.name!r} needs real numbers, not {array.dtype}")
    if np.isnan(array).any():
        raise InputError(f"input {spec.name!r} is quantised, so it cannot hold NaN")
    scales, zero_points = spec.quantization.broadcast(array.shape)
    limits = np.iinfo(spec.dtype)
    with np.errstate(all="ignore"):
        steps = round_away(array.astype(np.float32) / scales).astype(np.float64) + zero_points
    return np.clip(steps, limits.min, np.nextafter(limits.max + 1.0, 0)).astype(spec.dtype)


def dequantize(array: np.ndarray, spec: TensorSpec) -> np.ndarray:
    """The real values of a tensor: float32 if it is quantised, else the array itself."""
    if spec.quantization is None:
        return array
    return spec.quantization.real_values(array)


def _as_array(value: Any, spec: TensorSpec) -> np.ndarray:
    try:
        return np.asarray(value)
    except (ValueError, TypeError) as error:
        raise InputError(f"input {spec.name!r} is not an array: {error}") from None


def _to_numbers(array: np.ndarray, spec: TensorSpec) -> np.ndarray:
    accepted = {"b": "b", "i": "biu", "u": "biu", "f": "biuf", "c": "biufc"}[spec.dtype.kind]
    if array.size and array.dtype.kind not in accepted:
        hint = "; predict() takes real values" if spec.quantization else ""
        raise InputError(f"input {spec.name!r} is {array.dtype}, expected {spec.type}{hint}")
    if array.size and spec.dtype.kind in "iu":
        limits, low, high = np.iinfo(spec.dtype), int(array.min()), int(array.max())
        if low < limits.min or high > limits.max:
            raise InputError(
                f"input {spec.name!r} has values from {low} to {high}, "
                f"but {spec.type} holds {limits.min} to {limits.max}"
            )
    with np.errstate(over="ignore"):
        return array.astype(spec.dtype)


def _to_strings(value: Any, spec: TensorSpec) -> np.ndarray:
    items = np.array(value, object)
    for place, item in np.ndenumerate(items):
        if not isinstance(item, str | bytes):
            raise InputError(f"input {spec.name!r} needs strings, not {type(item).__name__}")
        try:
            items[place] = item.encode() if isinstance(item, str) else bytes(item)
        except UnicodeEncodeError as error:
            raise InputError(f"input {spec.name!r} is not valid text: {error}") from None
    return items
