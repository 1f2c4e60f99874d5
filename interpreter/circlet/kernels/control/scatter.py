"""STABLEHLO_SCATTER. Updates that land outside the operand are dropped, one by one."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from circlet.kernels.checks import require, require_same_type, require_type
from circlet.kernels.control.region import region_function
from circlet.kernels.control.subgraphs import stored_options
from circlet.kernels.element_types import INDICES, NUMBERS
from circlet.model import Options
from circlet.native.rounding import INT32_MAX
from circlet.runtime import Context, Node, Recorder, Tensor, register


class _Layout(NamedTuple):
    vector_axis: int  # of the indices
    started: Sequence[int]  # the operand's axis for each number of an index vector
    windows: dict[int, int]  # the updates' axis for each axis of the operand that has one


def configure_kernel_stablehlo_scatter(op: Node, context: Context) -> None:
    operand, indices, updates = op.inputs
    require_same_type(operand, updates, op.output)
    require_type(indices, INDICES)
    options = stored_options(op)
    region = context.model.subgraphs[options.update_computation_subgraph_index]
    is_replacing = not region.operators and region.outputs == region.inputs[1:]
    function = None if is_replacing else region_function(region, operand)
    context.budget.check_temporary("the updates' places", updates.shape, np.dtype(np.int64))
    op.output.shape = operand.shape
    op.prepared = partial(_scatter, function, _read_layout(options, operand, indices, updates))


def execute_kernel_stablehlo_scatter(op: Node, recorder: Recorder) -> None:
    recorder.compute(op, op.prepared)


def _read_layout(options: Options, operand: Tensor, indices: Tensor, updates: Tensor) -> _Layout:
    window_axes = _axes(options, "update_window_dims", updates)
    inserted = _axes(options, "inserted_window_dims", operand)
    started = _axes(options, "scatter_dims_to_operand_dims", operand)
    spanned = [axis for axis in range(operand.rank) if axis not in inserted]
    require(
        len(window_axes) == len(spanned),
        f"update_window_dims is {window_axes}, expected one for each of the axes {spanned}",
    )
    axis = options.index_vector_dim
    require(0 <= axis <= indices.rank, f"index_vector_dim is {axis}, expected 0 to {indices.rank}")
    batch = list(indices.shape)
    depth = batch.pop(axis) if axis < indices.rank else 1
    require(
        depth == len(started),
        f"an index has {depth} numbers, but scatter_dims_to_operand_dims is {started}",
    )
    others = [length for axis, length in enumerate(updates.shape) if axis not in window_axes]
    require(others == batch, f"{updates} has shape {others} outside its windows, expected {batch}")
    return _Layout(axis, started, dict(zip(spanned, window_axes, strict=True)))


def _axes(options: Options, name: str, tensor: Tensor) -> list[int]:
    axes = list(getattr(options, name))
    is_valid = len(set(axes).intersection(range(tensor.rank))) == len(axes)
    require(is_valid, f"{name} is {axes}, expected distinct axes of rank {tensor.rank}")
    return axes


def _scatter(
    function: np.ufunc | None,
    layout: _Layout,
    operand: np.ndarray,
    indices: np.ndarray,
    updates: np.ndarray,
) -> np.ndarray:
    if layout.vector_axis == indices.ndim:
        indices = indices[..., None]
    # So far out they miss in any case, and sums cannot wrap.
    vectors = np.moveaxis(indices, layout.vector_axis, 0).clip(-INT32_MAX, INT32_MAX)
    starts = dict(zip(layout.started, vectors.astype(np.int64), strict=True))
    offsets = np.indices(updates.shape, sparse=True)
    places, is_inside = np.zeros(updates.shape, np.int64), np.ones(updates.shape, bool)
    for axis, length in enumerate(operand.shape):
        place = offsets[layout.windows[axis]] if axis in layout.windows else 0
        if axis in starts:
            place = place + np.expand_dims(starts[axis], tuple(layout.windows.values()))
        is_inside &= (place >= 0) & (place < length)
        places *= length
        places += place
    result = operand.flatten()
    if function is None:
        result[places[is_inside]] = updates[is_inside]
    else:
        function.at(result, places[is_inside], updates[is_inside])
    return result.reshape(operand.shape)


register(
    "STABLEHLO_SCATTER",
    configure_kernel_stablehlo_scatter,
    execute_kernel_stablehlo_scatter,
    types=(*NUMBERS, "bool"),
    inputs=3,
    options="StablehloScatterOptions",
)
