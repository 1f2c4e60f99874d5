"""SignalWindow."""

import numpy as np

from circlet.kernels.checks import require, require_rank, require_same_type
from circlet.kernels.option_map import OptionMap
from circlet.native.routines.front_end import Window
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_window(op: Node, context: Context) -> None:
    source, weights = op.inputs
    require_same_type(source, weights, op.output)
    require_rank(weights, 1)
    require(
        weights.size and source.size % weights.size == 0,
        f"{source} has {source.size} samples, expected whole windows of {weights.size}",
    )
    op.prepared = OptionMap(op.operator).integer("shift", 0, 31)
    op.output.shape = source.shape


def execute_kernel_window(op: Node, recorder: Recorder) -> None:
    samples, weights = (tensor.array for tensor in op.inputs)
    target, rows = (array.reshape(-1, weights.size) for array in (op.output.array, samples))
    recorder.map(Window(), target, [rows, weights], np.array([op.prepared], np.int32))


register("SignalWindow", configure_kernel_window, execute_kernel_window, types=["int16"], inputs=2)
