"""Operators whose output is a numpy view of their first input, and filling a view."""

import math
from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import Any, cast

import numpy as np

from circlet.kernels.checks import require_one_value, require_same_type
from circlet.native.host import address_of_array
from circlet.runtime import Context, Node, Recorder, Tensor

View = Callable[[np.ndarray], np.ndarray]

_FILL_ROW_BYTES = 256  # enough for the widest copies
_LONGEST_FILL_ROW = _FILL_ROW_BYTES**2  # bytes; a longer one is folded into several


def configure_view(
    op: Node, context: Context, view: View, shape: Iterable[int] | None = None
) -> None:
    """The output gets the values of `view(input)` in order, by default in the same shape too."""
    source = op.inputs[0]
    require_same_type(source, op.output)
    layout = np.empty(source.shape, np.uint8)  # never touched, so it takes no memory
    op.output.shape = view(layout).shape if shape is None else shape
    if 0 < op.output.size <= source.size and (seen := view(layout)).flags.c_contiguous:
        start = address_of_array(seen) - address_of_array(layout)
        context.alias(op.output, source, start * source.dtype.itemsize)
    op.view = view


def configure_new_shape(op: Node, context: Context, shape: Iterable[int]) -> None:
    require_same_type(op.inputs[0], op.output)
    op.output.shape, op.view = shape, np.ravel
    context.alias(op.output, op.inputs[0])


def execute_kernel_view(op: Node, recorder: Recorder) -> None:
    seen = cast(View, op.view)(op.inputs[0].array)
    recorder.copy(op.output.array.reshape(seen.shape), seen)


def piece_offsets(whole: Tensor, axis: int, lengths: Iterable[int]) -> list[int]:
    """Where pieces along an axis start, in bytes; none unless each lies in one stretch."""
    if math.prod(whole.shape[:axis]) != 1:
        return []
    step = math.prod(whole.shape[axis + 1 :]) * whole.dtype.itemsize
    return [step * start for start in accumulate(lengths, initial=0)]


def part_of(array: np.ndarray, index: Iterable[Any]) -> np.ndarray:
    """Always a view, where plain indexing would give a single value as a scalar."""
    entries: tuple[Any, ...] = (*index, ...)
    return array[entries]


def along(axis: int, part: slice) -> tuple[slice, ...]:
    """The index that takes `part` of one axis."""
    return (*[slice(None)] * axis, part)


def require_filler(value: Tensor, output: Tensor) -> None:
    require_same_type(output, value)
    require_one_value(value)


def fill(recorder: Recorder, target: np.ndarray, value: Tensor | np.ndarray) -> None:
    """Write one value all over a view. It is spread over a row first, so that copies are wide."""
    if not target.size:
        return
    shape = target.shape
    while math.prod(shape[1:]) * target.itemsize >= _FILL_ROW_BYTES:
        shape = shape[1:]
    if math.prod(shape) * target.itemsize > _LONGEST_FILL_ROW:
        axis = target.ndim - len(shape)
        whole = shape[0] // _FILL_ROW_BYTES * _FILL_ROW_BYTES
        folded = *target.shape[:axis], -1, _FILL_ROW_BYTES, *shape[1:]
        fill(recorder, target[along(axis, slice(whole))].reshape(folded), value)
        fill(recorder, target[along(axis, slice(whole, None))], value)
        return
    stored = (value.array if isinstance(value, Tensor) else value).reshape(())
    if isinstance(value, np.ndarray) or value.is_constant:
        recorder.copy(target, np.broadcast_to(stored, shape).copy())
    else:
        row = recorder.scratch(shape, target.dtype)
        recorder.copy(row, stored)
        recorder.copy(target, row)


def zero_of(tensor: Tensor) -> np.ndarray:
    """How the tensor stores a real 0, or an empty string."""
    if tensor.dtype == object:
        return np.array(b"", object)
    return np.array(tensor.zero_point if tensor.is_quantized else 0).astype(tensor.dtype)
