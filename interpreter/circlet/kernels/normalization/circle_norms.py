"""Circle's INSTANCE_NORM and RMS_NORM. Both work in float64, as luci-interpreter does."""

import numpy as np

from circlet.kernels.activation import real_range
from circlet.kernels.checks import require, require_rank, require_same_type
from circlet.kernels.element_types import FLOAT32
from circlet.kernels.elementwise.mapping import launch_rows
from circlet.kernels.elementwise.terms import (
    real,
)
from circlet.kernels.normalization.rows import (
    configure_rows,
    execute_kernel_rows,
    in_reals,
    statistic,
)
from circlet.native.routines.expression import Term, scalar
from circlet.runtime import Context, Node, Recorder, register

# By rank: [N, C, L] and [N, H, W, C].
_CHANNEL_AXES = {3: 1, 4: 3}


def configure_kernel_instance_norm(op: Node, context: Context) -> None:
    source = op.inputs[0]
    require_rank(source, *_CHANNEL_AXES)
    _check_operands(op, source.shape[_CHANNEL_AXES[source.rank]])
    op.output.shape = source.shape
    real_range(activation := op.options.fused_activation_function)

    def normalize(x: Term, gamma: Term, beta: Term) -> Term:
        centred = real("subtract", x, statistic("mean", x))
        gain = real("multiply", _inverse_size(centred, op.options.epsilon), gamma)
        return real("add", real("multiply", centred, gain), beta, activation=activation)

    op.prepared = in_reals(op, normalize)


def execute_kernel_instance_norm(op: Node, recorder: Recorder) -> None:
    source, target = op.inputs[0].array, op.output.array
    factors = [tensor.array.reshape(-1, 1) for tensor in op.inputs[1:]]
    if source.ndim == 3:
        launch_rows(recorder, op.prepared, target, [source, *factors])
        return
    source, target = (x.reshape(len(x), -1, x.shape[-1]).swapaxes(1, 2) for x in (source, target))
    planes = recorder.scratch(source.shape, source.dtype)
    recorder.copy(planes, source)
    launch_rows(recorder, op.prepared, planes, [planes, *factors])
    recorder.copy(target, planes)


def configure_kernel_rms_norm(op: Node, context: Context) -> None:
    configure_rows(op)
    _check_operands(op, op.output.shape[-1])

    def normalize(x: Term, gamma: Term, beta: Term | None = None) -> Term:
        """Only an early form of the operator has beta."""
        scaled = real("multiply", real("multiply", x, _inverse_size(x, op.options.epsilon)), gamma)
        return scaled if beta is None else real("add", scaled, beta)

    op.prepared = in_reals(op, normalize)


def _check_operands(op: Node, channel_count: int) -> None:
    require_same_type(*op.inputs, op.output)
    for tensor in op.inputs[1:]:
        require(
            tensor.size in (1, channel_count),
            f"{tensor} has {tensor.size} values, expected 1 or one per channel, {channel_count}",
        )


def _inverse_size(x: Term, epsilon: float) -> Term:
    mean_square = statistic("mean", real("square", x))
    return real("rsqrt", real("add", mean_square, scalar(epsilon, np.float64)))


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
    execute_kernel_rows,
    types=FLOAT32,
    inputs=(2, 3),
    optional=(2,),
    options="RmsNormOptions",
)
