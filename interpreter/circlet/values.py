"""Between what callers pass and what tensors hold. Nothing is cast silently."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from circlet.errors import InputError
from circlet.model import TensorSpec
from circlet.model.element_types import PACKED_BITS, integer_range
from circlet.native.rounding import round_away
from circlet.units import check_units

_ACCEPTED_KINDS = {"b": "b", "i": "biu", "u": "biu", "f": "biuf", "c": "biufc"}


def to_stored(value: Any, spec: TensorSpec) -> np.ndarray:
    """An input in the tensor's own type and rank."""
    hint = "; predict() takes real values" if spec.quantization else ""
    array = to_type(value, spec, f"input {spec.name!r}", hint)
    # A tensor without a shape may be a scalar or of unknown rank; the file need not say which.
    if spec.shape and array.ndim != len(spec.shape):
        raise InputError(
            f"input {spec.name!r} has shape {list(array.shape)}, "
            f"expected {len(spec.shape)} dimensions as in {list(spec.shape_signature)}"
        )
    return array


def to_type(value: Any, spec: TensorSpec, what: str, hint: str = "") -> np.ndarray:
    """`value` in the tensor's own type, if that keeps its meaning."""
    if spec.dtype == object:
        return _to_strings(value, what)
    array = as_array(value, what)
    if array.size and array.dtype.kind not in _ACCEPTED_KINDS[spec.dtype.kind]:
        raise InputError(f"{what} is {array.dtype}, expected {spec.type}{hint}")
    if array.dtype == spec.dtype and spec.type not in PACKED_BITS:
        return array
    if not array.size:
        return np.empty(array.shape, spec.dtype)
    if spec.dtype.kind in "iu":
        (least, most), low, high = integer_range(spec.type), int(array.min()), int(array.max())
        if low < least or high > most:
            raise InputError(
                f"{what} has values from {low} to {high}, but {spec.type} holds {least} to {most}"
            )
    with np.errstate(over="ignore"):
        return array.astype(spec.dtype)


def quantize(value: Any, spec: TensorSpec) -> Any:
    """A caller's real values as a quantised tensor stores them, unless their units are wrong."""
    if spec.quantization is None:
        return value
    real = as_real(value, spec)
    check_units(real, spec)
    return round_to_grid(real, spec)


def as_real(value: Any, spec: TensorSpec) -> np.ndarray:
    """What can be quantised."""
    what = f"input {spec.name!r}"
    array = as_array(value, what)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} needs real numbers, not {array.dtype}")
    if np.isnan(array).any():
        raise InputError(f"{what} is quantised, so it cannot hold NaN")
    return array


def round_to_grid(array: np.ndarray, spec: TensorSpec) -> np.ndarray:
    """Rounds as QUANTIZE does, and clamps."""
    if spec.quantization is None:
        return array
    scales, zero_points = spec.quantization.broadcast(array.shape)
    least, most = integer_range(spec.type)
    with np.errstate(all="ignore"):
        steps = round_away(array.astype(np.float32) / scales).astype(np.float64) + zero_points
    # The largest int64 is no float64, and would round up past the range.
    top = most if float(most) <= most else np.nextafter(float(most), 0)
    return np.asarray(np.clip(steps, least, top)).astype(spec.dtype)


def dequantize(array: np.ndarray, spec: TensorSpec) -> np.ndarray:
    """The real values of a tensor: float32 if it is quantised, else the array itself."""
    if spec.quantization is None:
        return array
    return spec.quantization.real_values(array)


def as_state(state: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Reads all of a saved state, which may be an open .npz file."""
    if not isinstance(state, Mapping) or not all(isinstance(name, str) for name in state):
        raise InputError(f"expected a dict of arrays by name, got {type(state).__name__}")
    try:
        return {name: np.asarray(state[name]) for name in state}
    except Exception as error:  # a damaged archive fails in many ways
        raise InputError(f"the state cannot be read: {error}") from None


def as_array(value: Any, what: str, dtype: type | None = None) -> np.ndarray:
    try:
        return np.asarray(value, dtype)
    except (ValueError, TypeError) as error:
        raise InputError(f"{what} is not an array: {error}") from None


def _to_strings(value: Any, what: str) -> np.ndarray:
    items = as_array(value, what, object).copy()
    for place, item in np.ndenumerate(items):
        if not isinstance(item, str | bytes):
            raise InputError(f"{what} needs strings, not {type(item).__name__}")
        try:
            items[place] = item.encode() if isinstance(item, str) else bytes(item)
        except UnicodeEncodeError as error:
            raise InputError(f"{what} is not valid text: {error}") from None
    return items
