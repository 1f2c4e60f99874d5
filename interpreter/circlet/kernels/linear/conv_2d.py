"""CONV_2D and DEPTHWISE_CONV_2D."""

import numpy as np

from circlet.kernels.activation import finish_activation
from circlet.kernels.checks import require, require_rank, require_same_type
from circlet.kernels.linear.absorbed import accept_neighbours, with_epilogue
from circlet.kernels.linear.formats import SOURCE_TYPES, check_formats
from circlet.kernels.linear.weighted_sum import WeightLayout, apply_layer, describe_layer
from circlet.kernels.window import slide_2d, with_padding
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_conv_2d(op: Node, context: Context) -> None:
    source, weights, bias = *op.inputs[:2], op.optional_input(2)
    require_rank(source, 4)
    require_rank(weights, 4)
    channels, depth, available = weights.shape[0], weights.shape[3], source.shape[3]
    groups = available // depth if depth else 1
    require(
        groups and groups * depth == available and channels % groups == 0,
        f"{source} has {available} channels, which does not suit filters of {list(weights.shape)}",
    )
    check_formats(source, weights, bias, channels)
    # No option says how a hybrid convolution quantises its input; this is LiteRT's choice.
    is_asymmetric = groups > 1 or (weights.is_quantized and np.ptp(weights.quantization.scales) > 0)
    layout = WeightLayout(weights, bias, weights.shape)
    _configure(op, context, layout, bool(is_asymmetric))


def configure_kernel_depthwise_conv_2d(op: Node, context: Context) -> None:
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
    check_formats(source, weights, bias, channels)
    shape = channels, height, width, 1
    layout = WeightLayout(weights, bias, shape, 3, lambda values: np.moveaxis(values, 3, 0))
    _configure(op, context, layout, is_asymmetric=True)


def execute_kernel_conv_2d(op: Node, recorder: Recorder) -> None:
    layer, windows = op.prepared
    target, layer = with_epilogue(op, layer)
    apply_layer(op, recorder, op.inputs[0].array, target, layer, with_padding(op, windows))
    finish_activation(recorder, op.output, op.options.fused_activation_function)


def _configure(op: Node, context: Context, layout: WeightLayout, is_asymmetric: bool) -> None:
    source = op.inputs[0]
    require_same_type(source, op.output)
    down, across = slide_2d(source.shape, layout.shape[1:3], op.options)
    op.output.shape = source.shape[0], down.outputs, across.outputs, layout.shape[0]
    activation = op.options.fused_activation_function
    layer = describe_layer(op, context, source, layout, activation, is_asymmetric)
    op.prepared = layer, (down, across)
    accept_neighbours(op, context, layer, has_windows=True)


for _name, _configure_kernel, _options in (
    ("CONV_2D", configure_kernel_conv_2d, "Conv2DOptions"),
    ("DEPTHWISE_CONV_2D", configure_kernel_depthwise_conv_2d, "DepthwiseConv2DOptions"),
):
    register(
        _name,
        _configure_kernel,
        execute_kernel_conv_2d,
        types=SOURCE_TYPES,
        inputs=(2, 3),
        optional=[2],
        options=_options,
    )
