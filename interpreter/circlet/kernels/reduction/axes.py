"""What the reductions share: their axes, and the view [outer, length, inner] that these give."""

import math

import numpy as np

from circlet.kernels.checks import integers_of, normalize_axis, require_same_type
from circlet.kernels.element_types import INTEGERS, QUANTIZED
from circlet.kernels.numpy_steps import is_shape_arithmetic
from circlet.runtime import Context, Node, Recorder, Tensor

REAL_TYPES = ("float32", "float16", "float64", *INTEGERS)


def configure_kernel_reduction(op: Node, context: Context) -> None:
    """Leaves the sorted axes in `op.prepared`. They may repeat, and a scalar ignores them."""
    source, listed = op.inputs
    require_same_type(source, op.output)
    if is_rescaled(op):
        _ = source.scale, op.output.scale  # both must have one
    keeps_dimensions = op.options.keep_dims
    axes = {
        normalize_axis(axis, source.rank) for axis in integers_of(context, listed) if source.rank
    }
    op.output.shape = (
        1 if axis in axes else length
        for axis, length in enumerate(source.shape)
        if keeps_dimensions or axis not in axes
    )
    op.prepared = sorted(axes)


def is_rescaled(op: Node) -> bool:
    """Narrow integers without scales are plain numbers."""
    source = op.inputs[0]
    return source.type in QUANTIZED and (source.is_quantized or op.output.is_quantized)


def runs_of(recorder: Recorder, array: np.ndarray, axes: list[int]) -> np.ndarray:
    """`array` as [outer, length, inner]. Axes that are no neighbours are first copied together."""
    long_axes = [axis for axis, length in enumerate(array.shape) if length != 1]
    folded = [axis for axis in long_axes if axis in axes]
    last = max(folded, default=array.ndim)
    before = [axis for axis in long_axes if axis < last and axis not in axes]
    after = [axis for axis in long_axes if axis > last]
    shape = [math.prod(array.shape[axis] for axis in part) for part in (before, folded, after)]
    order = [*before, *folded, *after]
    if order == long_axes:
        return array.reshape(shape)
    view = array.squeeze().transpose([long_axes.index(axis) for axis in order])
    together = recorder.scratch(view.shape, view.dtype)
    recorder.copy(together, view)
    return together.reshape(shape)


def number_type(tensor: Tensor) -> str:
    """To a routine, truth values are bytes."""
    return "uint8" if tensor.type == "bool" else tensor.type


def fold_in_numpy(op: Node, recorder: Recorder, combine: np.ufunc) -> bool:
    """Whether it is arithmetic on shapes, and has been recorded as that."""
    is_folded = is_shape_arithmetic(op) and op.inputs[0].size > 0 and not is_rescaled(op)
    if is_folded:
        axes, shape = tuple(op.prepared), op.output.shape
        recorder.compute(op, lambda values, _: combine.reduce(values, axes).reshape(shape))
    return is_folded


def neutral_value(combine: np.ufunc, dtype: np.dtype) -> float:
    """What combining no values gives. For an extreme it is the other end of the finite range."""
    if combine.identity is not None:
        return combine.identity
    if dtype.kind == "b":
        return combine is np.minimum
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    return limits.min if combine is np.maximum else limits.max
