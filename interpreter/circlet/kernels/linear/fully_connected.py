"""FULLY_CONNECTED."""

import math
from collections.abc import Callable

import numpy as np

from circlet.errors import DeclarationError, UnsupportedError
from circlet.kernels.activation import finish_activation
from circlet.kernels.checks import require, require_rank, require_type
from circlet.kernels.linear.absorbed import accept_neighbours, with_epilogue
from circlet.kernels.linear.formats import SOURCE_TYPES, check_formats
from circlet.kernels.linear.weighted_sum import WeightLayout, apply_to_rows, describe_row_layer
from circlet.model import Shape
from circlet.runtime import Context, Node, Recorder, Tensor, register

_SHUFFLED_BYTES, _SHUFFLED_FLOATS = "SHUFFLED4x16INT8", "SHUFFLED16x1FLOAT32"


def configure_kernel_fully_connected(op: Node, context: Context) -> None:
    source, weights, bias = *op.inputs[:2], op.optional_input(2)
    require_rank(weights, 2)
    if op.options.quant_spec and source.dtype.kind == "f":
        raise UnsupportedError("it has a quant_spec, LiteRT's own scheme for 4-bit activations")
    channels, depth = weights.shape
    check_formats(source, weights, bias, channels)
    require_type(op.output, (source.type, "int16") if source.dtype.itemsize == 1 else [source.type])
    op.output.shape = (*_row_shape(source, depth, op.options.keep_num_dims), channels)
    _configure_workspace(op)
    is_per_tensor = weights.is_quantized and weights.quantization.is_per_tensor
    layout = WeightLayout(weights, bias, (channels, 1, 1, depth), 0, _unshuffler(op), is_per_tensor)
    activation = op.options.fused_activation_function
    is_asymmetric = op.options.asymmetric_quantize_inputs
    layer = describe_row_layer(op, context, source, layout, activation, is_asymmetric)
    op.prepared = layer
    accept_neighbours(op, context, layer, has_windows=False)


def execute_kernel_fully_connected(op: Node, recorder: Recorder) -> None:
    for workspace in op.outputs[1:]:
        recorder.copy(workspace.array, np.zeros((), workspace.dtype))
    if op.output.size:
        channels, depth = op.inputs[1].shape
        target, layer = with_epilogue(op, op.prepared)
        target = target.reshape(-1, channels)
        source = op.inputs[0].array.reshape(len(target), depth)
        apply_to_rows(op, recorder, source, target, layer)
        finish_activation(recorder, op.output, op.options.fused_activation_function)


def _row_shape(source: Tensor, depth: int, keeps_dimensions: bool) -> Shape:
    fault = f"{source} has shape {list(source.shape)}, which does not make rows of {depth}"
    if keeps_dimensions or depth == 0:
        require(source.shape[-1:] == (depth,), fault)
        return source.shape[:-1] if keeps_dimensions else (math.prod(source.shape[:-1]),)
    require(source.size % depth == 0, fault)
    return (source.size // depth,)


def _configure_workspace(op: Node) -> None:
    """With shuffled bytes, LiteRT's working memory is a second output. It has no meaning."""
    for workspace in op.outputs[1:]:
        if op.options.weights_format != _SHUFFLED_BYTES:
            raise DeclarationError("the number of outputs is 2, expected 1")
        require_type(workspace, ["uint8"])
        workspace.shape = op.inputs[0].shape


def _unshuffler(op: Node) -> Callable[[np.ndarray], np.ndarray]:
    layout, weights = op.options.weights_format, op.inputs[1]
    channels, depth = weights.shape
    if layout == "DEFAULT":
        return np.asarray
    if layout not in (_SHUFFLED_BYTES, _SHUFFLED_FLOATS):
        raise UnsupportedError(f"the weights format {layout} is not supported")
    is_bytes = layout == _SHUFFLED_BYTES
    rows, columns = (4, 16) if is_bytes else (16, 1)
    require_type(weights, ["uint8" if is_bytes else "float32"])
    require(
        channels % rows == depth % columns == 0,
        f"{weights} has shape {list(weights.shape)}, expected whole blocks of {rows} x {columns}",
    )
    blocks = channels // rows, depth // columns, rows, columns
    # Shuffled bytes are stored with their top bit flipped.
    return lambda values: (values ^ 128 if is_bytes else values).reshape(blocks).swapaxes(1, 2)


register(
    "FULLY_CONNECTED",
    configure_kernel_fully_connected,
    execute_kernel_fully_connected,
    types=SOURCE_TYPES,
    inputs=(2, 3),
    outputs=(1, 2),
    optional=[2],
    options="FullyConnectedOptions",
)
