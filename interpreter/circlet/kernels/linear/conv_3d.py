"""CONV_3D and CONV_3D_TRANSPOSE."""

import numpy as np

from circlet.kernels.activation import finish_activation
from circlet.kernels.checks import require, require_rank, require_same_type
from circlet.kernels.element_types import FLOAT32
from circlet.kernels.linear.formats import check_formats, describe_weights, float_scaling
from circlet.kernels.linear.transposed import configure_transposed, convolve_transposed
from circlet.kernels.linear.weighted_sum import Layer, apply_layer
from circlet.kernels.window import slide
from circlet.runtime import Context, Node, Recorder, Tensor, register


def configure_kernel_conv_3d(op: Node, context: Context) -> None:
    source, weights = op.inputs[:2]
    layer = _describe(op, source, op.optional_input(2), axis=4)
    axes = zip(source.shape[1:4], weights.shape[:3], *_steps(op), strict=True)
    windows = [slide(*axis, op.options.padding) for axis in axes]
    op.output.shape = source.shape[0], *(window.outputs for window in windows), weights.shape[4]
    op.prepared = layer, windows


def execute_kernel_conv_3d(op: Node, recorder: Recorder) -> None:
    apply_layer(op, recorder, op.inputs[0].array, op.output.array, *op.prepared)
    finish_activation(recorder, op.output, op.options.fused_activation_function)


def configure_kernel_conv_3d_transpose(op: Node, context: Context) -> None:
    weights, source = op.inputs[1:3]
    layer = _describe(op, source, op.optional_input(3), axis=3)
    axes = configure_transposed(op, context, weights.shape[3], weights.shape[:3], *_steps(op))
    op.prepared = layer, axes


def execute_kernel_conv_3d_transpose(op: Node, recorder: Recorder) -> None:
    convolve_transposed(op, recorder, *op.prepared)
    finish_activation(recorder, op.output, op.options.fused_activation_function)


def _describe(op: Node, source: Tensor, bias: Tensor | None, axis: int) -> Layer:
    """The weights end in both kinds of channel. Those of the output are at `axis`."""
    weights = op.inputs[1]
    require_rank(source, 5)
    require_rank(weights, 5)
    require_same_type(source, weights, op.output)
    planes, height, width = weights.shape[:3]
    channels, depth = weights.shape[axis], weights.shape[3 if axis == 4 else 4]
    require(
        source.shape[4] == depth,
        f"{source} has {source.shape[4]} channels, but the filters have {depth}",
    )
    check_formats(source, weights, bias, channels)
    shape = channels, planes * height, width, depth
    described = describe_weights(weights, bias, shape, lambda values: np.moveaxis(values, axis, 0))
    return Layer(described, float_scaling(op.options.fused_activation_function))


def _steps(op: Node) -> tuple[list[int], list[int]]:
    """The strides and the dilations."""
    strides = [getattr(op.options, f"stride_{axis}") for axis in "dhw"]
    return strides, [getattr(op.options, f"dilation_{axis}_factor") for axis in "dhw"]


register(
    "CONV_3D",
    configure_kernel_conv_3d,
    execute_kernel_conv_3d,
    types=FLOAT32,
    inputs=(2, 3),
    optional=[2],
    options="Conv3DOptions",
)
register(
    "CONV_3D_TRANSPOSE",
    configure_kernel_conv_3d_transpose,
    execute_kernel_conv_3d_transpose,
    types=FLOAT32,
    typed_by=2,
    inputs=(3, 4),
    optional=[3],
    options="Conv3DOptions",
)
