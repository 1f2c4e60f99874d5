"""LOCAL_RESPONSE_NORMALIZATION: each channel damped by the energy of those within `radius`."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from circlet.errors import DeclarationError
from circlet.kernels.checks import require_same_type
from circlet.kernels.element_types import FLOAT32
from circlet.kernels.elementwise.mapping import launch_map, launch_rows
from circlet.kernels.elementwise.terms import (
    real,
)
from circlet.kernels.normalization.rows import (
    configure_rows,
    statistic,
)
from circlet.native.routines.expression import compose, scalar
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_local_response_normalization(op: Node, context: Context) -> None:
    require_same_type(op.inputs[0], op.output)
    configure_rows(op)
    if op.options.radius < 0:
        raise DeclarationError(f"radius is {op.options.radius}, expected at least 0")


def execute_kernel_local_response_normalization(op: Node, recorder: Recorder) -> None:
    options, source, target = op.options, op.inputs[0].array, op.output.array
    channels = source.shape[-1]
    radius = min(options.radius, channels - 1)
    padded = recorder.scratch((*source.shape[:-1], channels + 2 * radius), source.dtype)
    recorder.copy(padded, np.zeros((), source.dtype))
    recorder.copy(padded[..., radius : radius + channels], source)
    # Not from running sums, in whose differences one huge value would drown all later ones.
    windows = sliding_window_view(padded, 2 * radius + 1, -1)
    energy = compose(statistic("sum", real("square", 0)), 1)
    launch_rows(recorder, energy, target[..., None], [windows])
    bias, alpha, exponent = (
        scalar(x, np.float32) for x in (options.bias, options.alpha, -options.beta)
    )
    damping = real("power", real("add", bias, real("multiply", alpha, 1)), exponent)
    launch_map(recorder, compose(real("multiply", 0, damping), 2), target, [source, target])


register(
    "LOCAL_RESPONSE_NORMALIZATION",
    configure_kernel_local_response_normalization,
    execute_kernel_local_response_normalization,
    types=FLOAT32,
    options="LocalResponseNormalizationOptions",
)
