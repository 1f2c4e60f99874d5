"""Circle's INSTANCE_NORM and RMS_NORM. Both work in float64, as luci-interpreter does."""

import numpy as np

from circlet.kernels.activation import finish_activation, real_range
from circlet.kernels.checks import require, require_rank, require_same_type
from circlet.kernels.element_types import FLOAT32
from circlet.kernels.normalization.rows import compute_in_reals, configure_rows
from circlet.runtime import Context, Node, Recorder, register

# By rank: [N, C, L] and [N, H, W, C].
_CHANNEL_AXES = {3: 1, 4: 3}
_SPATIAL_AXES = {3: (2,), 4: (1, 2)}


def configure_kernel_instance_norm(op: Node, context: Context) -> None:
    source = op.inputs[0]
    require_rank(source, *_CHANNEL_AXES)
    _check_operands(op, source.shape[_CHANNEL_AXES[source.rank]])
    op.output.shape = source.shape
    op.prepared = real_range(op.options.fused_activation_function)


def execute_kernel_instance_norm(op: Node, recorder: Recorder) -> None:
    axes, options = _SPATIAL_AXES[op.output.rank], op.options
    channels = (-1, 1) if op.output.rank == 3 else (-1,)

    def compute(real: np.ndarray, gamma: np.ndarray, beta: np.ndarray) -> np.ndarray:
        centred = real - real.mean(axes, keepdims=True)
        scaled = centred * (
            gamma.reshape(channels) / _root_mean_square(centred, axes, options.epsilon)
        )
        return np.clip(scaled + beta.reshape(channels), *op.prepared)

    compute_in_reals(op, recorder, compute)
    finish_activation(recorder, op.output, options.fused_activation_function)


def configure_kernel_rms_norm(op: Node, context: Context) -> None:
    configure_rows(op)
    _check_operands(op, op.output.shape[-1])
    op.prepared = op.options.epsilon


def execute_kernel_rms_norm(op: Node, recorder: Recorder) -> None:
    def compute(real: np.ndarray, gamma: np.ndarray, beta: np.ndarray | None = None) -> np.ndarray:
        """Only an early form of the operator has beta."""
        scaled = real / _root_mean_square(real, (-1,), op.prepared) * gamma.ravel()
        return scaled if beta is None else scaled + beta.ravel()

    compute_in_reals(op, recorder, compute)


def _check_operands(op: Node, channel_count: int) -> None:
    require_same_type(*op.inputs, op.output)
    for tensor in op.inputs[1:]:
        require(
            tensor.size in (1, channel_count),
            f"{tensor} has {tensor.size} values, expected 1 or one per channel, {channel_count}",
        )


def _root_mean_square(real: np.ndarray, axes: tuple[int, ...], epsilon: float) -> np.ndarray:
    return np.sqrt((real * real).mean(axes, keepdims=True) + epsilon)


register(
    "INSTANCE_NORM",
    configure_kernel_instance_norm,
    execute_kernel_instance_norm,
    types=FLOAT32,
    inputs=3,
    options="InstanceNormOptions",
)
register(
    "RMS_NORM",
    configure_kernel_rms_norm,
    execute_kernel_rms_norm,
    types=FLOAT32,
    inputs=(2, 3),
    optional=(2,),
    options="RmsNormOptions",
)
