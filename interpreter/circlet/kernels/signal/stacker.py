"""SignalStacker: a frame between its neighbours in time, and whether that stack is a new one."""

import numpy as np

from circlet.kernels.carried import carried
from circlet.kernels.checks import require_same_type, require_shape, require_type
from circlet.kernels.option_map import OptionMap
from circlet.native.routine import Call
from circlet.native.routines.streams import PushFrame
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_stacker(op: Node, context: Context) -> None:
    (source,), (stack, is_valid) = op.inputs, op.outputs
    require_same_type(source, stack)
    require_type(is_valid, ("bool",))
    options = OptionMap(op.operator)
    require_shape(source, (options.integer("num_channels", 1),))
    left, right = (options.integer(f"stacker_{side}_context") for side in ("left", "right"))
    depth = left + 1 + right
    op.prepared = depth, right, options.integer("stacker_step", 1, depth)
    stack.shape, is_valid.shape = (depth * source.size,), ()


def execute_kernel_stacker(op: Node, recorder: Recorder) -> None:
    depth, right, step = op.prepared
    frames = carried(op, recorder, "frames", (depth, op.inputs[0].size), np.int16)
    stack = carried(op, recorder, "latest stack", op.output.shape, np.int16)
    seen = carried(op, recorder, "frames seen", (), np.int64)
    source, target, is_new = (tensor.array for tensor in (*op.inputs, *op.outputs))
    record = PushFrame.Record(
        source, frames, stack, seen, is_new, source.nbytes, depth, right, step
    )
    recorder.launch(Call(PushFrame(), record, 1, 10 * depth + stack.size // 8))
    recorder.copy(target, stack)


register(
    "SignalStacker",
    configure_kernel_stacker,
    execute_kernel_stacker,
    types=["int16"],
    outputs=2,
    is_pure=False,
)
