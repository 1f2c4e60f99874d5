"""STABLEHLO_SCATTER. Updates that land outside the operand are dropped, one by one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from circlet.kernels.checks import require, require_same_type, require_type
from circlet.kernels.control.region import region_function
from circlet.kernels.control.subgraphs import stored_options
from circlet.kernels.element_types import INDICES, NUMBERS
from circlet.kernels.indexing.indices import index_vectors
from circlet.kernels.indexing.slices import move_slices, only_axes
from circlet.kernels.movement.views import part_of
from circlet.model import Options
from circlet.native.routines.indexed import Slices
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
    action = "replace" if is_replacing else region_function(region, operand).__name__
    op.output.shape = operand.shape
    op.prepared = action, _read_layout(options, operand, indices, updates)


def execute_kernel_stablehlo_scatter(op: Node, recorder: Recorder) -> None:
    (operand, indices, updates), (action, layout) = op.inputs, op.prepared
    recorder.copy(op.output.array, operand.array)
    move_slices(recorder, action, _slices(layout, op.output.array, indices, updates.array))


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


def _slices(layout: _Layout, result: np.ndarray, indices: Tensor, updates: np.ndarray) -> Slices:
    """The grid is that of the updates."""
    started, windows = layout.started, layout.windows
    # A window that no index moves is cut to fit now, and walks the table with the grid.
    fixed = {own: axis for axis, own in windows.items() if axis not in started}
    cut, table_cut = [slice(None)] * updates.ndim, [slice(None)] * result.ndim
    for own, axis in fixed.items():
        cut[own] = table_cut[axis] = slice(min(updates.shape[own], result.shape[axis]))
    kept = [*(fixed[own] for own in sorted(fixed)), *started]
    table = only_axes(part_of(result, table_cut), kept)
    table = np.expand_dims(table, [own for own in range(updates.ndim) if own not in fixed])
    vectors = np.expand_dims(index_vectors(indices, layout.vector_axis), list(windows.values()))
    moved = [windows.get(axis, -1) for axis in started] if windows.keys() & started else ()
    return Slices(table, part_of(updates, cut), vectors, "skip", moved)


register(
    "STABLEHLO_SCATTER",
    configure_kernel_stablehlo_scatter,
    execute_kernel_stablehlo_scatter,
    types=(*NUMBERS, "bool"),
    inputs=3,
    options="StablehloScatterOptions",
)
