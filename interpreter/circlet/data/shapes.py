"""Lays values that have no shape of their own, or only rows, into an input's shape."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from circlet.errors import InputError
from circlet.model import Shape, TensorSpec, fits_signature


class TooLongError(InputError):
    """There are more values than one run takes, so a stream may be meant."""


def long_axes(shape: Sequence[int]) -> tuple[int, ...]:
    """Shapes that agree in these hold their values in the same order."""
    return tuple(length for length in shape if length != 1)


def batched(spec: TensorSpec) -> TensorSpec:
    """With an axis for samples or frames in front."""
    grid = spec.quantization and replace(spec.quantization, axis=spec.quantization.axis + 1)
    return replace(spec, shape=(), quantization=grid)


def sample_shape(shape: Shape, spec: TensorSpec) -> Shape | None:
    """How the tensor takes a sample of this shape, if it does. Axes of 1 may be left out."""
    for padded in (shape, (1, *shape), (*shape, 1), (1, *shape, 1)):
        if fits_signature(padded, spec.shape_signature):
            return padded
    return spec.shape if long_axes(shape) == long_axes(spec.shape) else None


def wrong_shape(what: str, shape: Shape, spec: TensorSpec) -> InputError:
    wanted = list(spec.shape_signature)
    return InputError(f"{what} has shape {list(shape)}, but input {spec.name!r} takes {wanted}")


def may_be_picture(spec: TensorSpec) -> bool:
    return len(spec.shape) in (3, 4) and bool({spec.shape[-1], spec.shape[-3]} & {1, 3, 4})


def fit_shape(values: np.ndarray, spec: TensorSpec) -> np.ndarray:
    """In row-major order. A dynamic axis takes the length that is needed."""
    lengths = spec.shape_signature
    if lengths.count(-1) > 1:
        return _fit_several_dynamic(values, spec)
    fixed = math.prod(length for length in lengths if length >= 0)
    is_dynamic = -1 in lengths and fixed > 0
    count = values.size // fixed if is_dynamic else 1
    shape = tuple(count if length < 0 else length for length in lengths)
    if values.size != math.prod(shape):
        if 1 < math.prod(row := np.squeeze(values).shape[1:]) < fixed < values.size:
            check_rows(row, shape, spec)  # cutting it into windows would not help
        wanted = f"a multiple of {fixed}" if is_dynamic else fixed
        kind = TooLongError if values.size > fixed else InputError
        raise kind(f"it has {_amount(values)}, but {_declared(spec)} takes {wanted}")
    if np.squeeze(values).ndim > 1:
        check_rows(np.squeeze(values).shape[1:], shape, spec, may_flatten=not is_dynamic)
    return values.reshape(shape)


def check_rows(row: Shape, shape: Shape, spec: TensorSpec, may_flatten: bool = True) -> None:
    """Refuses rows that would straddle the input's, as those of a transposed table do."""
    if may_flatten and math.prod(shape) == max(shape, default=1):
        return
    if not _tail_sizes(row) <= _tail_sizes(shape):
        hint = "; --columns chooses those of a table" * (len(row) == 1)
        raise InputError(f"its rows of {list(row)} values are not those of {_declared(spec)}{hint}")


def _fit_several_dynamic(values: np.ndarray, spec: TensorSpec) -> np.ndarray:
    """The values' axes are the last ones, save for such of length 1, like a single channel."""
    lengths = spec.shape_signature
    own = list(np.squeeze(values).shape)
    shape = [own.pop() if own and length != 1 else 1 for length in reversed(lengths)][::-1]
    if own or not fits_signature(tuple(shape), lengths):
        raise InputError(
            f"it has {_amount(values)}, which does not tell the lengths of {_declared(spec)}; "
            "give a .npy file or nested JSON lists"
        )
    return values.reshape(shape)


def _tail_sizes(shape: Shape) -> set[int]:
    return {math.prod(shape[axis:]) for axis in range(len(shape) + 1)}


def _amount(values: np.ndarray) -> str:
    return f"{' x '.join(map(str, np.squeeze(values).shape or [1]))} values"


def _declared(spec: TensorSpec) -> str:
    return f"input {spec.name!r} {list(spec.shape_signature)}"


def without_batch(spec: TensorSpec) -> TensorSpec:
    """Without a dynamic batch axis, into which a file of the wrong size or type would spill."""
    if len(spec.shape) < 2:
        return spec
    return replace(spec, shape_signature=(spec.shape[0], *spec.shape_signature[1:]))
