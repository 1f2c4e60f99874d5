"""PACK and UNPACK. Both copy stored values and never requantise."""

import numpy as np

from circlet.kernels.checks import normalize_axis, require, require_same_type, require_shape
from circlet.kernels.element_types import ANY
from circlet.kernels.movement.views import piece_offsets
from circlet.runtime import Context, Node, Recorder, Tensor, register
from circlet.runtime.registry import MANY


def configure_kernel_pack(op: Node, context: Context) -> None:
    first, count, declared = op.inputs[0], len(op.inputs), op.options.values_count
    require(count == declared, f"it has {count} inputs, but values_count is {declared}")
    require_same_type(*op.inputs, op.output)
    for other in op.inputs:
        require_shape(other, first.shape)
    axis = op.prepared = normalize_axis(op.options.axis, first.rank + 1)
    op.output.shape = (*first.shape[:axis], count, *first.shape[axis:])
    if count == 1:
        context.alias(op.output, first)
        return
    for source, offset in zip(op.inputs, piece_offsets(op.output, axis, [1] * count), strict=False):
        context.embed(source, op.output, offset)


def execute_kernel_pack(op: Node, recorder: Recorder) -> None:
    for layer, source in zip(_layers(op.output, op.prepared), op.inputs, strict=True):
        recorder.copy(layer, source.array)


def configure_kernel_unpack(op: Node, context: Context) -> None:
    source, count, declared = op.inputs[0], len(op.outputs), op.options.num
    require(count == declared, f"it has {count} outputs, but num is {declared}")
    require_same_type(source, *op.outputs)
    axis = op.prepared = normalize_axis(op.options.axis, source.rank)
    length = source.shape[axis]
    require(length == count, f"axis {axis} has length {length}, but there are {count} outputs")
    for output in op.outputs:
        output.shape = (*source.shape[:axis], *source.shape[axis + 1 :])
    offsets = [0] if count == 1 else piece_offsets(source, axis, [1] * count)
    for output, offset in zip(op.outputs, offsets, strict=False):
        context.alias(output, source, offset)


def execute_kernel_unpack(op: Node, recorder: Recorder) -> None:
    for output, layer in zip(op.outputs, _layers(op.inputs[0], op.prepared), strict=True):
        recorder.copy(output.array, layer)


def _layers(tensor: Tensor, axis: int) -> list[np.ndarray]:
    stacked = np.moveaxis(tensor.array, axis, 0)
    return [stacked[place, ...] for place in range(len(stacked))]  # views, even of one value


register(
    "PACK",
    configure_kernel_pack,
    execute_kernel_pack,
    types=ANY,
    inputs=(1, MANY),
    options="PackOptions",
)
register(
    "UNPACK",
    configure_kernel_unpack,
    execute_kernel_unpack,
    types=ANY,
    outputs=(1, MANY),
    options="UnpackOptions",
)
