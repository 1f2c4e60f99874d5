"""SignalWindow."""

import numpy as np

from circlet.kernels.checks import require, require_rank, require_same_type
from circlet.kernels.option_map import OptionMap
from circlet.native.rounding import saturate_16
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
    def weigh(samples: np.ndarray, weights: np.ndarray) -> np.ndarray:
        products = np.multiply(samples.reshape(-1, weights.size), weights, dtype=np.int32)
        return saturate_16(products >> op.prepared).reshape(samples.shape)

    recorder.compute(op, weigh)


register("SignalWindow", configure_kernel_window, execute_kernel_window, types=["int16"], inputs=2)
