"""SLICE and STRIDED_SLICE."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from circlet.errors import ModelError
from circlet.graph.tensor import are_constant
from circlet.kernels.checks import (
    require,
    require_rank,
    require_same_type,
    require_shape,
    require_type,
)
from circlet.kernels.element_types import ANY, INDICES
from circlet.kernels.movement.views import configure_view, execute_kernel_view, part_of
from circlet.model import Options, Shape
from circlet.native.routines.window_copy import window_call
from circlet.runtime import Context, Node, Recorder, register

Index = list[Any]


def configure_kernel_slice(op: Node, context: Context) -> None:
    source, begin, size = op.inputs
    require_shape(begin, (source.rank,))
    _configure(op, context, partial(_box, source.shape))
    if op.output.is_dynamic and size.is_constant and -1 not in size.array:
        _box(source.shape, [0] * source.rank, size.array.tolist())
        op.output.is_dynamic, op.output.shape = False, size.array


def configure_kernel_strided_slice(op: Node, context: Context) -> None:
    source, begin = op.inputs[:2]
    require_rank(begin, 1)
    most = context.settings.limits.rank
    require(begin.size <= most, f"it has {begin.size} indices, expected at most {most}")
    _configure(op, context, partial(_strided_index, source.shape, op.options))
    if op.output.is_dynamic and _only_picks(op):
        strides = op.inputs[3].array.tolist()
        index = _strided_index(
            source.shape, op.options, [0] * begin.size, [0] * begin.size, strides
        )
        op.output.is_dynamic = False
        op.output.shape = part_of(np.empty(source.shape, np.uint8), index).shape


def execute_kernel_slice(op: Node, recorder: Recorder) -> None:
    if _has_constant_bounds(op):
        execute_kernel_view(op, recorder)
    elif op.output.is_dynamic or op.output.dtype.hasobject:
        recorder.compute(op, op.prepared)
    else:
        source, begin = (tensor.array for tensor in op.inputs[:2])
        call = window_call(recorder.budget, source, op.output.array, begin, "check", False)
        recorder.launch(call, _explain(op))


def execute_kernel_strided_slice(op: Node, recorder: Recorder) -> None:
    if _has_constant_bounds(op):
        execute_kernel_view(op, recorder)
    elif op.output.is_dynamic or op.output.dtype.hasobject:
        recorder.compute(op, op.prepared)
    else:
        _pick(op, recorder)


def _only_picks(op: Node) -> bool:
    """Whether it is like `x[:, i]`: each axis is taken whole or at one place, wherever that is."""
    options, (source, begin, _, strides) = op.options, op.inputs
    whole = options.begin_mask & options.end_mask & ~options.shrink_axis_mask
    picked = options.shrink_axis_mask & ~options.begin_mask
    entries = (1 << begin.size) - 1
    is_plain = not (options.ellipsis_mask | options.new_axis_mask) & entries
    is_forward = strides.is_constant and (strides.array == 1).all()
    return is_plain and is_forward and source.size > 0 and (whole | picked) & entries == entries


def _pick(op: Node, recorder: Recorder) -> None:
    source, begin = (tensor.array for tensor in op.inputs[:2])
    axes = [axis if op.options.shrink_axis_mask >> axis & 1 else None for axis in range(begin.size)]
    piece = op.output.array.reshape([1 if a in axes else n for a, n in enumerate(source.shape)])
    call = window_call(recorder.budget, source, piece, begin, "wrap", False, axes)
    recorder.launch(call, _explain(op))


def _explain(op: Node) -> Callable[[], str]:
    """In the words of the check that constant bounds get."""
    cut, arrays = op.prepared, [tensor.array for tensor in op.inputs]

    def explain() -> str:
        try:
            cut(*arrays)
        except ModelError as error:
            return str(error)
        return "its position was out of range"  # another thread has changed the input since

    return explain


def _configure(op: Node, context: Context, make_index: Callable[..., Index]) -> None:
    """Bounds that come at run time tend to move, as in a loop, so no plan is made for each."""
    source, *bounds = op.inputs
    for tensor in bounds:
        require_type(tensor, INDICES)
        require_shape(tensor, bounds[0].shape)
    if _has_constant_bounds(op):
        index = make_index(*(tensor.array.tolist() for tensor in bounds))
        configure_view(op, context, lambda values: part_of(values, index))
    else:
        require_same_type(source, op.output)
        op.output.is_dynamic = True
        op.prepared = lambda values, *rest: part_of(
            values, make_index(*map(np.ndarray.tolist, rest))
        )


def _has_constant_bounds(op: Node) -> bool:
    return are_constant(op.inputs[1:])


def _box(shape: Shape, begin: list[int], size: list[int]) -> Index:
    index = []
    for length, start, count in zip(shape, begin, size, strict=True):
        stop = length if count == -1 else start + count
        require(
            0 <= start <= stop <= length,
            f"the slice of size {size} at {begin} does not lie within {list(shape)}",
        )
        index.append(slice(start, stop))
    return index


def _strided_index(
    shape: Shape, options: Options, begin: list[int], end: list[int], strides: list[int]
) -> Index:
    """The masks spell Python's own indexing, with one bit for each entry."""
    entries = range(len(begin))
    ellipses = [entry for entry in entries if options.ellipsis_mask >> entry & 1]
    require(len(ellipses) <= 1, f"the entries {ellipses} are all ellipses, expected at most one")
    added = [e for e in entries if options.new_axis_mask >> e & 1 and e not in ellipses]
    named = len(begin) - len(added) - len(ellipses)
    require(named <= len(shape), f"it slices {named} axes, but the shape is {list(shape)}")
    index: Index = []
    lengths = iter(shape)
    for entry, bounds in enumerate(zip(begin, end, strides, strict=True)):
        if entry in added:
            index.append(None)
        elif entry in ellipses:
            index += [slice(next(lengths)) for _ in range(len(shape) - named)]
        else:
            index.append(_axis_index(options, entry, next(lengths), *bounds))
    return index


def _axis_index(
    options: Options, entry: int, length: int, begin: int, end: int, stride: int
) -> int | slice:
    require(stride, f"stride {entry} is 0")
    first = None if options.begin_mask >> entry & 1 else begin
    start = slice(first, None, stride).indices(length)[0]
    if options.shrink_axis_mask >> entry & 1:
        position = start if first is None else first
        require(-length <= position < length, f"index {position} is outside a length of {length}")
        return position
    if options.end_mask >> entry & 1:
        return slice(first, None, stride)
    if not options.offset:
        return slice(first, end, stride)
    return slice(first, start + end if start + end >= 0 else -length - 1, stride)


register("SLICE", configure_kernel_slice, execute_kernel_slice, types=ANY, inputs=3)
register(
    "STRIDED_SLICE",
    configure_kernel_strided_slice,
    execute_kernel_strided_slice,
    types=ANY,
    inputs=4,
    options="StridedSliceOptions",
)
