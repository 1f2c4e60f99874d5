"""SPLIT and SPLIT_V. Both copy stored values and never requantise."""

from circlet.kernels.checks import (
    integer_of,
    integers_of,
    normalize_axis,
    require,
    require_same_type,
    require_shape,
)
from circlet.kernels.element_types import ANY
from circlet.kernels.movement.views import along, piece_offsets
from circlet.runtime import Context, Node, Recorder, Tensor, register
from circlet.runtime.registry import MANY


def configure_kernel_split(op: Node, context: Context) -> None:
    axis_tensor, source = op.inputs
    _check_outputs(op, source)
    axis = normalize_axis(integer_of(context, axis_tensor), source.rank)
    length, count = source.shape[axis], len(op.outputs)
    require(length % count == 0, f"axis {axis} has length {length}, no multiple of {count} pieces")
    _cut(op, context, source, axis, [length // count] * count)


def configure_kernel_split_v(op: Node, context: Context) -> None:
    source, sizes_tensor, axis_tensor = op.inputs
    _check_outputs(op, source)
    require_shape(sizes_tensor, (len(op.outputs),))
    axis = normalize_axis(integer_of(context, axis_tensor), source.rank)
    sizes = _resolve_sizes(integers_of(context, sizes_tensor), source.shape[axis])
    _cut(op, context, source, axis, sizes)


def execute_kernel_split(op: Node, recorder: Recorder) -> None:
    _copy_pieces(recorder, op.inputs[1], op.prepared, op.outputs)


def execute_kernel_split_v(op: Node, recorder: Recorder) -> None:
    _copy_pieces(recorder, op.inputs[0], op.prepared, op.outputs)


def _copy_pieces(recorder: Recorder, source: Tensor, axis: int, pieces: list[Tensor]) -> None:
    """Each is one call of the strided copy's numba loops, unless it lies in the source already."""
    start = 0
    for piece in pieces:
        stop = start + piece.shape[axis]
        recorder.copy(piece.array, source.array[along(axis, slice(start, stop))])
        start = stop


def _check_outputs(op: Node, source: Tensor) -> None:
    require_same_type(source, *op.outputs)
    count, declared = len(op.outputs), op.options.num_splits
    require(count == declared, f"it has {count} outputs, but num_splits is {declared}")


def _resolve_sizes(sizes: list[int], length: int) -> list[int]:
    require(min(sizes) >= -1, f"the sizes {sizes} have a negative one other than -1")
    require(sizes.count(-1) <= 1, f"the sizes {sizes} have more than one -1")
    rest = length - sum(size for size in sizes if size != -1)
    is_whole = rest >= 0 if -1 in sizes else rest == 0
    require(is_whole, f"the sizes {sizes} do not add up to the axis's length, {length}")
    return [rest if size == -1 else size for size in sizes]


def _cut(op: Node, context: Context, source: Tensor, axis: int, sizes: list[int]) -> None:
    for output, size in zip(op.outputs, sizes, strict=True):
        output.shape = (*source.shape[:axis], size, *source.shape[axis + 1 :])
    for output, offset in zip(op.outputs, piece_offsets(source, axis, sizes), strict=False):
        context.alias(output, source, offset)
    op.prepared = axis


register(
    "SPLIT",
    configure_kernel_split,
    execute_kernel_split,
    types=ANY,
    typed_by=1,
    inputs=2,
    outputs=(1, MANY),
    options="SplitOptions",
)
register(
    "SPLIT_V",
    configure_kernel_split_v,
    execute_kernel_split_v,
    types=ANY,
    inputs=3,
    outputs=(1, MANY),
    options="SplitVOptions",
)
