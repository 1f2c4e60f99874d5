"""FULLY_CONNECTED."""

from collections.abc import Callable

import numpy as np

from circlet.errors import UnsupportedError
from circlet.kernels.activation import finish_activation
from circlet.kernels.checks import require, require_rank
from circlet.kernels.element_types import QUANTIZED
from circlet.kernels.linear.convolve import multiply
from circlet.kernels.linear.formats import check_formats, describe_weights, layer_scaling
from circlet.model import Shape
from circlet.runtime import Node, RuntimeGraph, Tensor, register


def configure_kernel_fully_connected(op: Node, graph: RuntimeGraph) -> None:
    source, weights, bias = *op.inputs[:2], op.optional_input(2)
    require_rank(weights, 2)
    channels, depth = weights.shape
    check_formats(source, weights, bias, op.output, channels)
    op.output.shape = (*_row_shape(source, depth, op.options.keep_num_dims), channels)
    is_per_tensor = weights.is_quantized and weights.quantization.is_per_tensor
    shape = channels, 1, 1, depth
    described = describe_weights(weights, bias, shape, _unshuffler(op), is_per_tensor)
    activation, rule = op.options.fused_activation_function, _rounding_rule(op, is_per_tensor)
    op.prepared = described, layer_scaling(source, weights, op.output, channels, activation, rule)


def execute_kernel_fully_connected(op: Node, graph: RuntimeGraph) -> None:
    weights, scaling = op.prepared
    target = op.output.array.reshape(-1, weights.shape[0])
    source = op.inputs[0].array.reshape(len(target), weights.shape[3])
    multiply(op, graph, source, target, weights, scaling)
    finish_activation(graph, op.output, op.options.fused_activation_function)


def _row_shape(source: Tensor, depth: int, keeps_dimensions: bool) -> Shape:
    fault = f"{source} has shape {list(source.shape)}, which does not make rows of {depth}"
    if keeps_dimensions or depth == 0:
        require(source.shape[-1:] == (depth,), fault)
        return source.shape[:-1] if keeps_dimensions else (int(np.prod(source.shape[:-1])),)
    require(source.size % depth == 0, fault)
    return (source.size // depth,)


def _rounding_rule(op: Node, is_per_tensor: bool) -> str:
    source, bias = op.inputs[0], op.optional_input(2)
    if source.type == "uint8" and is_per_tensor:
        return "real"
    is_wide = source.type == "int16" and (bias is None or bias.type == "int64")
    return "wide" if is_wide else "twice"


def _unshuffler(op: Node) -> Callable[[np.ndarray], np.ndarray]:
    layout, (channels, depth) = op.options.weights_format, op.inputs[1].shape
    if layout == "DEFAULT":
        return np.asarray
    if layout != "SHUFFLED16x1FLOAT32":
        raise UnsupportedError(f"the weights format {layout} is not supported")
    require(channels % 16 == 0, f"shuffled weights have {channels} rows, no multiple of 16")
    return lambda values: values.reshape(channels // 16, depth, 16).swapaxes(1, 2)


register(
    "FULLY_CONNECTED",
    configure_kernel_fully_connected,
    execute_kernel_fully_connected,
    types=("float32", *QUANTIZED),
    inputs=(2, 3),
    optional=[2],
    options="FullyConnectedOptions",
)
