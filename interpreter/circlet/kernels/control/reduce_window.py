"""STABLEHLO_REDUCE_WINDOW, and REDUCE_WINDOW, its older form without padding."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from circlet.budget import Budget
from circlet.errors import DeclarationError
from circlet.kernels.checks import (
    integers_of,
    require,
    require_one_value,
    require_same_type,
)
from circlet.kernels.control.region import region_function
from circlet.kernels.control.subgraphs import stored_options
from circlet.kernels.element_types import NUMBERS
from circlet.kernels.indexing.slices import move_slices
from circlet.kernels.movement.views import fill, part_of
from circlet.native.routines.indexed import Slices
from circlet.runtime import Context, Node, Recorder, register

_FUNCTIONS = {
    "ADD": np.add,
    "MUL": np.multiply,
    "MINIMUM": np.minimum,
    "MAXIMUM": np.maximum,
    "ALL": np.logical_and,
    "ANY": np.logical_or,
}


class _Axis(NamedTuple):
    length: int
    window: int
    stride: int
    dilation: int
    spacing: int = 1  # between the input's values
    before: int = 0  # padding; a negative one crops
    after: int = 0

    @property
    def padded(self) -> int:
        spread = (self.length - 1) * self.spacing + 1 if self.length else 0
        return max(self.before + spread + self.after, 0)

    @property
    def span(self) -> int:
        return (self.window - 1) * self.dilation + 1

    def placement(self) -> tuple[slice, slice]:
        """The input's values that cropping leaves, and where they lie once padded."""
        first = max(-(self.before // self.spacing), 0)
        places = range(self.before + first * self.spacing, self.padded, self.spacing)
        count = min(len(places), max(self.length - first, 0))
        stop = places.start + count * self.spacing
        return slice(first, first + count), slice(places.start, stop, self.spacing)


def configure_kernel_reduce_window(op: Node, context: Context) -> None:
    name = op.options.reduce_function
    if name not in _FUNCTIONS:
        raise DeclarationError(f"its function is {name}, expected {' or '.join(_FUNCTIONS)}")
    windows, strides, dilations = (integers_of(context, tensor) for tensor in op.inputs[2:])
    steps = _per_axis(op, window_shape=windows, window_strides=strides, window_dilations=dilations)
    _configure(context.budget, op, _FUNCTIONS[name], steps)


def configure_kernel_stablehlo_reduce_window(op: Node, context: Context) -> None:
    options, source = stored_options(op), op.inputs[0]
    function = region_function(context.model.subgraphs[options.body_subgraph_index], source)
    ones = (1,) * source.rank
    steps = _per_axis(
        op,
        window_dimensions=options.window_dimensions,
        window_strides=options.window_strides or ones,
        window_dilations=options.window_dilations or ones,
        base_dilations=options.base_dilations or ones,
    )
    padding = options.padding or (0, 0) * source.rank
    require(
        len(padding) == 2 * source.rank,
        f"padding is {list(padding)}, expected {2 * source.rank} numbers",
    )
    _configure(context.budget, op, function, [*steps, padding[::2], padding[1::2]])


def execute_kernel_reduce_window(op: Node, recorder: Recorder) -> None:
    (source, initial), output, (function, axes) = op.inputs[:2], op.output.array, op.prepared
    padded, shape = source.array, tuple(axis.padded for axis in axes)
    if any(axis.before or axis.after or axis.spacing > 1 for axis in axes):
        padded, placements = recorder.scratch(shape, source.dtype), [a.placement() for a in axes]
        kept, places = zip(*placements, strict=True)
        fill(recorder, padded, initial)
        recorder.copy(padded[places], source.array[kept])
    fill(recorder, output, initial)
    move_slices(recorder, function.__name__, _taps(padded, axes, output))


def _taps(padded: np.ndarray, axes: Sequence[_Axis], output: np.ndarray) -> Slices:
    """Every value of every window. The output's last axis stays last, where it makes runs."""
    windows = sliding_window_view(padded, tuple(axis.span for axis in axes))
    steps = [axis.stride for axis in axes] + [axis.dilation for axis in axes]
    windows = part_of(windows, [slice(None, None, step) for step in steps]).squeeze()
    results = output.squeeze()
    table = np.expand_dims(results, tuple(range(results.ndim, windows.ndim)))
    if results.ndim:
        table, windows = (np.moveaxis(view, results.ndim - 1, -1) for view in (table, windows))
    return Slices(table, windows, np.empty((*[1] * windows.ndim, 0), np.int32))


def _per_axis(op: Node, **lists: Sequence[int]) -> list[Sequence[int]]:
    rank = op.inputs[0].rank
    for name, numbers in lists.items():
        is_valid = len(numbers) == rank and min(numbers, default=1) > 0
        require(is_valid, f"{name} is {list(numbers)}, expected {rank} positive numbers")
    return list(lists.values())


def _configure(
    budget: Budget, op: Node, function: np.ufunc, per_axis: Sequence[Sequence[int]]
) -> None:
    source, initial = op.inputs[:2]
    require_same_type(source, initial, op.output)
    require_one_value(initial)
    axes = list(map(_Axis, source.shape, *per_axis))
    budget.check_array("the padded input", tuple(axis.padded for axis in axes), source.dtype)
    op.output.shape = [max((axis.padded - axis.span) // axis.stride + 1, 0) for axis in axes]
    op.prepared = function, axes


register(
    "REDUCE_WINDOW",
    configure_kernel_reduce_window,
    execute_kernel_reduce_window,
    types=(*NUMBERS, "bool"),
    inputs=5,
    options="ReduceWindowOptions",
)
register(
    "STABLEHLO_REDUCE_WINDOW",
    configure_kernel_stablehlo_reduce_window,
    execute_kernel_reduce_window,
    types=(*NUMBERS, "bool"),
    inputs=2,
    options="StablehloReduceWindowOptions",
)
