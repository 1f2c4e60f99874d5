"""From a batch of a data set to the values that tensors store, converted all at once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from circlet.data.formats.columns import Values, stacked
from circlet.data.shapes import batched, fit_shape, may_be_picture, sample_shape
from circlet.errors import InputError
from circlet.model import TensorSpec
from circlet.units import MANY_VALUES, Fit, check_units
from circlet.values import dequantize, to_type
from circlet.workbench.inputs import InputOptions
from circlet.workbench.number_types import from_bytes, from_written, real_or_stored
from circlet.workbench.pictures import has_channels_first, stored_pixels
from circlet.workbench.readers import read_values
from circlet.workbench.storing import needs_quantizing, store_unjudged


class Real(NamedTuple):
    """A sample that circlet made itself, so that no option on reading applies."""

    array: np.ndarray


def read_batch(values: Values, spec: TensorSpec, options: InputOptions) -> Values:
    """Each sample in the input's shape. Floats are real values, and integers stored ones."""
    if isinstance(values, list):
        return stacked([_read_sample(item, spec, options) for item in values])
    if _holds_pixels(values, spec, options):
        return _from_pixels(values, spec, options)
    return _shaped(real_or_stored(values, spec, options.raw), spec)


def store_batch(values: Values, spec: TensorSpec) -> Values:
    if isinstance(values, list):
        return [store_unjudged(array, spec) for array in values]
    return store_unjudged(values, batched(spec))


def fit_batch(values: Values, spec: TensorSpec) -> list[Fit]:
    """Refuses a sample in the wrong units. Small ones are left to be judged all together."""
    if isinstance(values, list):
        return [fit for array in values for fit in fit_batch(array[np.newaxis], spec)]
    if not needs_quantizing(values, spec):
        return []
    fit = Fit.of(values, batched(spec))
    if (fit.far or fit.is_faint) and values[0].size >= MANY_VALUES:
        for sample in values:
            check_units(sample, spec)
    return [fit]


def real_batch(values: Values, spec: TensorSpec) -> Values:
    if isinstance(values, list):
        return [dequantize(array, spec) for array in values]
    return dequantize(values, batched(spec))


def sample_of(columns: Sequence[Values], index: int) -> list[np.ndarray]:
    return [values[index] if isinstance(values, list) else values[index, ...] for values in columns]


def store_for_both(
    values: Values, specs: Sequence[TensorSpec], options: Sequence[InputOptions]
) -> tuple[list[Values], list[Fit]]:
    """Stored values mean something to one model only. The other gets their real values.

    Clamping those, or random ones, is a difference between the models and no fault of the data.
    """
    read: dict[int, Values] = {}
    errors = []
    for side in (0, 1):
        try:
            read[side] = read_batch(values, specs[side], options[side])
        except InputError as error:
            errors.append(error)
    judged = [] if isinstance(values[0], Real) else list(read)
    integers = [side for side, batch in read.items() if np.asarray(batch[0]).dtype.kind in "iu"]
    stored = [side for side in integers if specs[side].quantization]
    if stored and (errors or len(integers) == 2 or options[0].raw):
        lead, other = stored[0], specs[1 - stored[0]]
        is_plain = other.dtype.kind != "f" and not other.quantization  # it takes them as they are
        passed = read[lead] if is_plain else real_batch(read[lead], specs[lead])
        read[1 - lead], judged = read_batch(passed, other, InputOptions()), []
    elif errors:
        if integers or not read:
            raise errors[0]
        [(lead, real)] = read.items()
        read[1 - lead] = read_batch(real, specs[1 - lead], InputOptions())
    fits = [fit for side in judged for fit in fit_batch(read[side], specs[side])]
    return [store_batch(read[side], specs[side]) for side in (0, 1)], fits


def may_be_stored_elsewhere(dtype: np.dtype, spec: TensorSpec) -> bool:
    """Narrow integers for a float output are likely a quantised twin's, and mean nothing here."""
    return spec.dtype.kind == "f" and dtype.kind in "iu" and dtype.itemsize <= 2


def real_expected(value: np.ndarray | bytes, spec: TensorSpec, raw: bool) -> np.ndarray:
    """One sample's expected output, as real values."""
    what = f"the expected output {spec.name!r}"
    array = from_bytes(value, spec) if type(value) is bytes else np.asarray(value)
    if spec.dtype == object:
        return to_type(array, spec, what)
    if array.dtype.kind not in "biufc":
        raise InputError(f"{what} is {array.dtype}, expected numbers")
    if may_be_stored_elsewhere(array.dtype, spec):
        raise InputError(f"{what} is {array.dtype}, but the output is {spec.type}: save floats")
    if not spec.quantization or (array.dtype.kind == "f" and not raw):
        return array
    if array.dtype != spec.dtype and not raw:
        raise InputError(
            f"{what} is quantised {spec.type}, and {array.dtype} values may be real or stored: "
            "save real ones as floats, or give --raw for stored ones"
        )
    shape = sample_shape(array.shape, spec) or array.shape
    return dequantize(to_type(array, spec, what).reshape(shape), spec)


def _read_sample(item: Any, spec: TensorSpec, options: InputOptions) -> np.ndarray:
    if isinstance(item, np.ndarray):
        return np.asarray(read_batch(item[np.newaxis], spec, options))[0, ...]
    if isinstance(item, Real):
        return _shaped(item.array[np.newaxis], spec)[0, ...]
    if isinstance(item, bytes):
        return from_bytes(item, spec)
    array, has_shape = read_values(item, spec, options)
    return (
        _shaped(array[np.newaxis], spec)[0, ...] if has_shape else fit_shape(array, _single(spec))
    )


def _shaped(batch: np.ndarray, spec: TensorSpec) -> np.ndarray:
    if (shape := sample_shape(batch.shape[1:], spec)) is None:
        raise InputError(
            f"it has shape {list(batch.shape[1:])}, "
            f"but input {spec.name!r} takes {list(spec.shape_signature)}"
        )
    return batch.reshape(len(batch), *shape)


def _holds_pixels(batch: np.ndarray, spec: TensorSpec, options: InputOptions) -> bool:
    are_bytes = batch.dtype == np.uint8 != spec.dtype and len(spec.shape) == 4 and not options.raw
    return may_be_picture(spec) and bool(options.normalization or options.layout or are_bytes)


def _from_pixels(batch: np.ndarray, spec: TensorSpec, options: InputOptions) -> np.ndarray:
    if batch.dtype != np.uint8:
        if batch.dtype.kind not in "iuf" or np.any(batch != np.clip(np.rint(batch), 0, 255)):
            raise InputError("--range, --mean and --std take pixels: whole numbers from 0 to 255")
        batch = batch.astype(np.uint8)
    channels = -3 if has_channels_first(spec, options.layout) else -1
    if channels == -3 and sample_shape(batch.shape[1:], spec) is None and batch.ndim > 3:
        batch = np.moveaxis(batch, -1, -3)
    batch = _shaped(batch, spec)
    if (normalization := options.normalization_of(spec)) is None:
        return stored_pixels(batch.astype(np.float32), spec, options.raw)
    values = np.moveaxis(normalization.apply(np.moveaxis(batch, channels, -1)), -1, channels)
    is_plain = spec.dtype.kind in "iu" and not spec.quantization
    return from_written(values.round(6), spec, raw=True) if is_plain else values


def _single(spec: TensorSpec) -> TensorSpec:
    """Without a dynamic batch axis, into which a file of the wrong size or type would spill."""
    if len(spec.shape) < 2:
        return spec
    return replace(spec, shape_signature=(spec.shape[0], *spec.shape_signature[1:]))
