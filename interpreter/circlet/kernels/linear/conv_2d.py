"""CONV_2D and DEPTHWISE_CONV_2D."""

import numpy as np

from circlet.kernels.activation import finish_activation
from circlet.kernels.checks import require, require_rank
from circlet.kernels.element_types import QUANTIZED
from circlet.kernels.linear.convolve import convolve
from circlet.kernels.linear.convolve_depthwise import convolve_depthwise
from circlet.kernels.linear.formats import check_formats, describe_weights, layer_scaling
from circlet.kernels.linear.layer import Weights
from circlet.kernels.window import slide_2d
from circlet.runtime import Node, RuntimeGraph, register


def configure_kernel_conv_2d(op: Node, graph: RuntimeGraph) -> None:
    source, weights, bias = *op.inputs[:2], op.optional_input(2)
    require_rank(source, 4)
    require_rank(weights, 4)
    channels, depth, available = weights.shape[0], weights.shape[3], source.shape[3]
    groups = available // depth if depth else 1
    require(
        groups and groups * depth == available and channels % groups == 0,
        f"{source} has {available} channels, which does not suit filters of {list(weights.shape)}",
    )
    check_formats(source, weights, bias, op.output, channels)
    bias_type = op.options.quantized_bias_type if bias is None else bias.type
    is_wide = source.type == "int16" and bias_type != "int32"
    _configure(op, describe_weights(weights, bias, weights.shape), is_wide)


def configure_kernel_depthwise_conv_2d(op: Node, graph: RuntimeGraph) -> None:
    """The depth multiplier follows from the shapes; files often have it wrong in the options."""
    source, weights, bias = *op.inputs[:2], op.optional_input(2)
    require_rank(source, 4)
    require_rank(weights, 4)
    one, height, width, channels = weights.shape
    available = source.shape[3]
    require(
        one == 1 and (channels % available if available else channels) == 0,
        f"{source} has {available} channels, which does not suit a filter of {list(weights.shape)}",
    )
    check_formats(source, weights, bias, op.output, channels)
    shape = channels, height, width, 1
    described = describe_weights(weights, bias, shape, lambda values: np.moveaxis(values, 3, 0))
    _configure(op, described, is_wide=source.type == "int16")


def execute_kernel_conv_2d(op: Node, graph: RuntimeGraph) -> None:
    weights, scaling, windows = op.prepared
    source = op.inputs[0].array
    # With one input channel both kinds are the same sum, and the dense routine suits it better.
    is_depthwise = weights.shape[3] == 1 < source.shape[3]
    plan = convolve_depthwise if is_depthwise else convolve
    plan(op, graph, source, op.output.array, weights, scaling, windows)
    finish_activation(graph, op.output, op.options.fused_activation_function)


def _configure(op: Node, weights: Weights, is_wide: bool) -> None:
    source, channels = op.inputs[0], weights.shape[0]
    down, across = slide_2d(source.shape, weights.shape[1:3], op.options)
    op.output.shape = source.shape[0], down.outputs, across.outputs, channels
    activation, rule = op.options.fused_activation_function, "wide" if is_wide else "twice"
    scaling = layer_scaling(source, op.inputs[1], op.output, channels, activation, rule)
    op.prepared = weights, scaling, (down, across)


for _name, _configure_kernel, _options in (
    ("CONV_2D", configure_kernel_conv_2d, "Conv2DOptions"),
    ("DEPTHWISE_CONV_2D", configure_kernel_depthwise_conv_2d, "DepthwiseConv2DOptions"),
):
    register(
        _name,
        _configure_kernel,
        execute_kernel_conv_2d,
        types=("float32", *QUANTIZED),
        inputs=(2, 3),
        optional=[2],
        options=_options,
    )
