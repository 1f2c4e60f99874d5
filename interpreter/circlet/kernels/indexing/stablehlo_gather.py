"""STABLEHLO_GATHER: windows of a fixed size. Each start is clamped, so that its window fits."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from circlet.kernels.checks import require, require_same_type, require_type
from circlet.kernels.element_types import ANY, INDICES
from circlet.kernels.indexing.indices import index_vectors
from circlet.kernels.indexing.slices import move_slices, only_axes
from circlet.kernels.numpy_steps import is_shape_arithmetic
from circlet.model import Options, Shape
from circlet.native.routines.indexed import Slices
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_stablehlo_gather(op: Node, context: Context) -> None:
    (source, starts), options = op.inputs, op.options
    require_same_type(source, op.output)
    require_type(starts, INDICES)
    axis, mapped = options.index_vector_dim, list(options.start_index_map)
    require(0 <= axis <= starts.rank, f"index_vector_dim is {axis}, expected 0 to {starts.rank}")
    batch = [*starts.shape[:axis], *starts.shape[axis + 1 :]]
    depth = (*starts.shape, 1)[axis]
    _check_axes("start_index_map", mapped, depth, source.rank)
    window = _window_shape(source.shape, options)
    _check_axes("offset_dims", list(options.offset_dims), len(window), len(batch) + len(window))
    shape = batch.copy()
    for place, length in zip(sorted(options.offset_dims), window, strict=True):
        shape.insert(place, length)
    op.output.shape = shape


def execute_kernel_stablehlo_gather(op: Node, recorder: Recorder) -> None:
    (source, starts), options = op.inputs, op.options
    mapped, sizes = list(options.start_index_map), tuple(options.slice_sizes)
    offset_axes = sorted(options.offset_dims)
    batch_axes = [axis for axis in range(op.output.rank) if axis not in offset_axes]
    # As [*place in a window, *start], with only the axes that the output and the starts have.
    windows = sliding_window_view(source.array, sizes)
    spanned = [axis for axis in range(source.rank) if axis not in options.collapsed_slice_dims]
    table = only_axes(windows, [*(source.rank + axis for axis in spanned), *mapped])
    vectors = index_vectors(starts, options.index_vector_dim)
    slices = Slices(
        np.expand_dims(table, batch_axes),
        op.output.array,
        np.expand_dims(vectors, offset_axes),
        "clamp",
    )
    move_slices(recorder, "gather", slices, in_numpy=is_shape_arithmetic(op))


def _window_shape(shape: Shape, options: Options) -> list[int]:
    """Without the collapsed axes."""
    sizes, collapsed = list(options.slice_sizes), list(options.collapsed_slice_dims)
    require(
        len(sizes) == len(shape) and all(0 <= s <= n for s, n in zip(sizes, shape, strict=True)),
        f"slices of {sizes} do not fit in {list(shape)}",
    )
    _check_axes("collapsed_slice_dims", collapsed, len(collapsed), len(shape))
    for axis in collapsed:
        require(
            sizes[axis] == 1, f"axis {axis} is collapsed, but its slices are {sizes[axis]} long"
        )
    return [size for axis, size in enumerate(sizes) if axis not in collapsed]


def _check_axes(name: str, axes: list[int], count: int, rank: int) -> None:
    require(
        len(axes) == len(set(axes) & set(range(rank))) == count,
        f"{name} is {axes}, expected {count} different axes below {rank}",
    )


register(
    "STABLEHLO_GATHER",
    configure_kernel_stablehlo_gather,
    execute_kernel_stablehlo_gather,
    types=ANY,
    inputs=2,
    options="StablehloGatherOptions",
)
