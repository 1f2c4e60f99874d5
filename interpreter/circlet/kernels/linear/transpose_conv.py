"""TRANSPOSE_CONV."""

from circlet.kernels.activation import finish_activation
from circlet.kernels.checks import require, require_rank, require_same_type
from circlet.kernels.linear.formats import SOURCE_TYPES, check_formats
from circlet.kernels.linear.transposed import configure_transposed, convolve_transposed
from circlet.kernels.linear.weighted_sum import WeightLayout, describe_layer
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_transpose_conv(op: Node, context: Context) -> None:
    weights, source, bias = *op.inputs[1:3], op.optional_input(3)
    require_rank(source, 4)
    require_rank(weights, 4)
    require_same_type(source, op.output)
    channels, height, width, depth = weights.shape
    require(
        source.shape[3] == depth,
        f"{source} has {source.shape[3]} channels, but the filters have {depth}",
    )
    # This operator alone takes an int16 bias in tflite-micro.
    is_short = bias is not None and bias.type == source.type == "int16" and bias.size == channels
    check_formats(source, weights, None if is_short else bias, channels)
    options, layout = op.options, WeightLayout(weights, bias, weights.shape)
    layer = describe_layer(op, context, source, layout, options.fused_activation_function)
    strides = options.stride_h, options.stride_w
    axes = configure_transposed(op, context, channels, (height, width), strides, (1, 1))
    op.prepared = layer, axes


def execute_kernel_transpose_conv(op: Node, recorder: Recorder) -> None:
    convolve_transposed(op, recorder, *op.prepared)
    finish_activation(recorder, op.output, op.options.fused_activation_function)


register(
    "TRANSPOSE_CONV",
    configure_kernel_transpose_conv,
    execute_kernel_transpose_conv,
    types=SOURCE_TYPES,
    typed_by=2,
    inputs=(3, 4),
    optional=[3],
    options="TransposeConvOptions",
)
