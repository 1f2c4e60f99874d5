"""SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND."""

import math

import numpy as np

from circlet.kernels.checks import integers_of, require, require_rank, require_same_type
from circlet.kernels.element_types import FIXED_SIZE
from circlet.kernels.movement.margins import Margins, fill_border, inside, margins_of, padded_shape
from circlet.kernels.movement.views import zero_of
from circlet.runtime import Context, Node, Recorder, Tensor, register


def configure_kernel_space_to_batch(op: Node, context: Context) -> None:
    blocks, margins = op.prepared = _blocks_and_margins(op, context)
    batch, *lengths = padded_shape(op.inputs[0].shape, margins)
    for axis, block in enumerate(blocks):
        require(
            lengths[axis] % block == 0,
            f"axis {axis + 1} has length {lengths[axis]} once padded, no multiple of {block}",
        )
        lengths[axis] //= block
    op.output.shape = (batch * math.prod(blocks), *lengths)


def execute_kernel_space_to_batch(op: Node, recorder: Recorder) -> None:
    source, (blocks, margins) = op.inputs[0], op.prepared
    space = _with_margins(recorder, source, margins)
    recorder.copy(fill_border(recorder, space, margins, zero_of(op.output)), source.array)
    batches = _by_place_in_block(space, blocks)
    recorder.copy(op.output.array.reshape(batches.shape), batches)


def configure_kernel_batch_to_space(op: Node, context: Context) -> None:
    blocks, margins = op.prepared = _blocks_and_margins(op, context)
    (batch, *lengths), count = op.inputs[0].shape, math.prod(blocks)
    require(batch % count == 0, f"the batch is {batch}, no multiple of the {count} in {blocks}")
    for axis, block in enumerate(blocks):
        whole, crops = lengths[axis] * block, margins[axis + 1]
        require(sum(crops) <= whole, f"axis {axis + 1} has length {whole}, too short for {crops}")
        lengths[axis] = whole - sum(crops)
    op.output.shape = (batch // count, *lengths)


def execute_kernel_batch_to_space(op: Node, recorder: Recorder) -> None:
    blocks, margins = op.prepared
    space = _with_margins(recorder, op.output, margins)
    batches = _by_place_in_block(space, blocks)
    recorder.copy(batches, op.inputs[0].array.reshape(batches.shape))
    recorder.copy(op.output.array, space[inside(space.shape, margins)])


def _blocks_and_margins(op: Node, context: Context) -> tuple[list[int], Margins]:
    """Blocks are for the axes that follow the batch; the margins are for all."""
    source, block_shape, paddings = op.inputs
    require_same_type(source, op.output)
    require_rank(block_shape, 1)
    blocks = integers_of(context, block_shape)
    require(min(blocks, default=1) > 0, f"the block shape {blocks} has a length below 1")
    rest = source.rank - 1 - len(blocks)
    require(rest >= 0, f"the block shape {blocks} has too many axes for {list(source.shape)}")
    return blocks, [[0, 0], *margins_of(context, paddings, len(blocks)), *[[0, 0]] * rest]


def _with_margins(recorder: Recorder, tensor: Tensor, margins: Margins) -> np.ndarray:
    """Memory for the tensor and its margins: its own, if there are none."""
    shape = padded_shape(tensor.shape, margins)
    return tensor.array if shape == tensor.shape else recorder.scratch(shape, tensor.dtype)


def _by_place_in_block(space: np.ndarray, blocks: list[int]) -> np.ndarray:
    """A view shaped [*place in a block, batch, *block, rest]."""
    pairs = zip(space.shape[1:], blocks, strict=False)
    cut = space.reshape(len(space), *[n for whole, b in pairs for n in (whole // b, b)], -1)
    return np.moveaxis(cut, range(2, cut.ndim - 1, 2), range(len(blocks)))


register(
    "SPACE_TO_BATCH_ND",
    configure_kernel_space_to_batch,
    execute_kernel_space_to_batch,
    types=FIXED_SIZE,
    inputs=3,
)
register(
    "BATCH_TO_SPACE_ND",
    configure_kernel_batch_to_space,
    execute_kernel_batch_to_space,
    types=FIXED_SIZE,
    inputs=3,
)
