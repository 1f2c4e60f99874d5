"""The one way from values with a meaning to those that a tensor stores. `raw` is decided here."""

from typing import NamedTuple

import numpy as np

from circlet.data.meanings import Meaning, Values, as_values
from circlet.data.options import InputOptions
from circlet.data.pixels import has_channels_first, has_plain_range
from circlet.data.roles import may_be_stored_elsewhere
from circlet.data.shapes import batched, may_be_picture, sample_shape
from circlet.errors import InputError
from circlet.model import TensorSpec
from circlet.values import as_real, dequantize, round_to_grid, to_stored, to_type

_BLOCK_VALUES = 2**18  # quantised at a time, since the steps between take many times their memory
_WIDEST_PLAIN_RANGE = 4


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


def notice_pixels(
    values: Values, spec: TensorSpec, options: InputOptions, has_media: bool
) -> Values:
    """An array or a table holds pixels if the options say so, or if it has bytes."""
    array, meaning = values
    if meaning not in (Meaning.TYPED, Meaning.WRITTEN) or not may_be_picture(spec):
        return values
    is_scaled = spec.dtype.kind == "f" or spec.quantization or spec.type == "int8"
    are_bytes = array.dtype == np.uint8 != spec.dtype and len(spec.shape) == 4 and is_scaled
    is_told = (options.normalization or options.layout) and not has_media
    if not is_told and (options.raw or not are_bytes):
        return values
    if array.dtype != np.uint8 and (
        array.dtype.kind not in "iuf" or np.any(array != np.clip(np.rint(array), 0, 255))
    ):
        raise InputError("--range, --mean and --std take pixels: whole numbers from 0 to 255")
    is_planar = has_channels_first(spec, options.layout) and array.ndim > 3
    if is_planar and sample_shape(array.shape[1:], spec) is None:
        array = np.moveaxis(array, -1, -3)
    return Values(array, Meaning.PIXELS)


def real_expected(
    value: np.ndarray | bytes | Values, spec: TensorSpec, options: InputOptions
) -> np.ndarray:
    """The real values that a data set expects of an output, for one sample."""
    what, raw = f"the expected output {spec.name!r}", options.raw
    values = as_values(value, spec)
    array = values.array[0, ...]
    if values.meaning is Meaning.WRITTEN:
        array = _from_written(array, spec, raw)
    if spec.dtype == object:
        return to_type(array, spec, what)
    if array.dtype.kind not in "biufc":
        raise InputError(f"{what} is {array.dtype}, expected numbers")
    if may_be_stored_elsewhere(array.dtype, spec):
        raise InputError(f"{what} is {array.dtype}, but the output is {spec.type}: save floats")
    if not spec.quantization or (array.dtype.kind == "f" and not raw):
        return array
    if array.dtype != spec.dtype and not raw:
        raise _real_or_stored_error(what, array.dtype, spec)
    shape = sample_shape(array.shape, spec) or array.shape
    return dequantize(to_type(array, spec, what).reshape(shape), spec)


def _real_or_stored(values: Values, spec: TensorSpec, options: InputOptions) -> np.ndarray:
    """Floats are real values, and integers stored ones."""
    match values.meaning:
        case Meaning.PIXELS:
            return _from_pixels(values.array, spec, options)
        case Meaning.SOUND:
            return _from_sound(values.array, spec, options)
        case Meaning.WRITTEN if spec.dtype != object:
            return _from_written(values.array, spec, options.raw)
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
        raise _real_or_stored_error(f"input {spec.name!r}", dtype, spec)


def _real_or_stored_error(what: str, dtype: np.dtype, spec: TensorSpec) -> InputError:
    return InputError(
        f"{what} is quantised {spec.type}, and {dtype} values may be real or stored: "
        "save real ones as floats, or give --raw for stored ones"
    )


def _from_written(numbers: np.ndarray, spec: TensorSpec, raw: bool) -> np.ndarray:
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
    are_stored = options.raw and spec.type == "uint8" and not options.normalization
    if are_stored or (normalization := options.normalization_of(spec)) is None:
        if not (are_stored or has_plain_range(spec)):
            raise InputError(
                f"the model does not say how pixels map to its {spec.type} input {spec.name!r}: "
                "give --range LO,HI (often 0,1 or -1,1 or 0,255), or --mean and --std"
            )
        return (np.rint(pixels.astype(np.float32)) + np.iinfo(spec.dtype).min).astype(spec.dtype)
    channels = -3 if has_channels_first(spec, options.layout) else -1
    real = np.moveaxis(normalization.apply(np.moveaxis(pixels, channels, -1)), -1, channels)
    is_plain = spec.dtype.kind in "iu" and not spec.quantization
    return _from_written(real.round(6), spec, raw=True) if is_plain else real


def _from_sound(samples: np.ndarray, spec: TensorSpec, options: InputOptions) -> np.ndarray:
    ends, raw = options.normalization.ends if options.normalization else (), options.raw
    real_type = np.float64 if spec.type == "float64" else np.float32
    if spec.type == "int16" and not ends and (raw or not spec.quantization):
        return _whole(samples, spec, (-32768, 32768)).astype(np.int16)
    if ends and spec.dtype.kind in "iu" and not spec.quantization:
        return _whole(samples, spec, ends)
    if ends:
        return _spread(samples, ends).astype(real_type)
    if spec.dtype.kind != "f" and not _is_for_unit_range(spec):
        raise InputError(
            f"the model does not say how sound maps to its {spec.type} input {spec.name!r}: "
            "give the real values of full scale with --range LO,HI (often -1,1 or -32768,32768) "
            "or, if it takes features, the model that makes them with --frontend"
        )
    return samples.astype(real_type)


def _spread(samples: np.ndarray, ends: tuple[float, ...]) -> np.ndarray:
    return (ends[0] + ends[1]) / 2 + samples * (ends[1] - ends[0]) / 2


def _whole(samples: np.ndarray, spec: TensorSpec, ends: tuple[float, ...]) -> np.ndarray:
    """Resampling overshoots a loud peak, and full scale may be one step past the type's end."""
    steps, most = np.rint(_spread(samples.clip(-1, 1), ends)), np.iinfo(spec.dtype).max
    return np.where(steps == most + 1, most, steps).astype(np.int64)


def _is_for_unit_range(spec: TensorSpec) -> bool:
    """An input that was calibrated on 16-bit numbers would turn -1..1 into silence."""
    if spec.quantization is None:
        return False
    return spec.quantization.scales.max() * 2 ** (8 * spec.dtype.itemsize) <= _WIDEST_PLAIN_RANGE
