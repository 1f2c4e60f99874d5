"""PAD, PADV2 and MIRROR_PAD."""

import numpy as np

from circlet.kernels.checks import require, require_same_type
from circlet.kernels.element_types import ANY
from circlet.kernels.movement.margins import fill_border, inside, margins_of, padded_shape
from circlet.kernels.movement.views import along, part_of, require_filler, zero_of
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_pad(op: Node, context: Context) -> None:
    source, paddings = op.inputs[:2]
    require_same_type(source, op.output)
    if value := op.optional_input(2):
        require_filler(value, op.output)
    op.prepared = margins_of(context, paddings, source.rank)
    op.output.shape = padded_shape(source.shape, op.prepared)
    if op.output.shape == source.shape:
        context.alias(op.output, source)


def execute_kernel_pad(op: Node, recorder: Recorder) -> None:
    value = op.optional_input(2) or zero_of(op.output)
    recorder.copy(fill_border(recorder, op.output.array, op.prepared, value), op.inputs[0].array)


def configure_kernel_mirror_pad(op: Node, context: Context) -> None:
    configure_kernel_pad(op, context)
    for axis, (length, margin) in enumerate(zip(op.inputs[0].shape, op.prepared, strict=True)):
        most = max(length - _skipped_edge(op), 0)
        require(
            max(margin) <= most,
            f"axis {axis} is padded by {margin}, but {op.options.mode} has {most} values to mirror",
        )


def execute_kernel_mirror_pad(op: Node, recorder: Recorder) -> None:
    padded, margins, skipped = op.output.array, op.prepared, _skipped_edge(op)
    box = inside(padded.shape, margins)
    recorder.copy(part_of(padded, box), op.inputs[0].array)
    # From the last axis outwards, so that each mirrors the borders made so far, in long runs.
    for axis, (before, after) in reversed(list(enumerate(margins))):
        line = padded[box[:axis]]
        for side, count in (line, before), (np.flip(line, axis), after):
            if count:
                mirrored = side[along(axis, slice(count + skipped, 2 * count + skipped))]
                border = np.flip(side[along(axis, slice(count))], axis)
                recorder.copy(border, mirrored)


def _skipped_edge(op: Node) -> int:
    return 1 if op.options.mode == "REFLECT" else 0


for _name in ("PAD", "PADV2"):
    register(
        _name, configure_kernel_pad, execute_kernel_pad, types=ANY, inputs=(2, 3), optional=[2]
    )
register(
    "MIRROR_PAD",
    configure_kernel_mirror_pad,
    execute_kernel_mirror_pad,
    types=ANY,
    inputs=2,
    options="MirrorPadOptions",
)
