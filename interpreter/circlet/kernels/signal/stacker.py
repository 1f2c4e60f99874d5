"""SignalStacker: a frame between its neighbours in time, and whether that stack is a new one."""

import numpy as np

from circlet.kernels.carried import carried
from circlet.kernels.checks import require_same_type, require_shape, require_type
from circlet.kernels.option_map import OptionMap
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

    def push(frame: np.ndarray) -> tuple[np.ndarray, bool]:
        centre = int(seen) - right
        frames[:-1] = frames[1:] if seen else frame  # the first frame is its own left context
        frames[-1] = frame
        seen[...] += 1
        if is_new := centre >= 0 and centre % step == 0:
            stack[...] = frames.ravel()
        return stack, is_new

    recorder.compute(op, push)


register(
    "SignalStacker",
    configure_kernel_stacker,
    execute_kernel_stacker,
    types=["int16"],
    outputs=2,
    is_pure=False,
)
