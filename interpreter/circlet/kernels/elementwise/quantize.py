"""QUANTIZE and DEQUANTIZE."""

import numpy as np

from circlet.kernels.activation import quantized_limits
from circlet.kernels.checks import require_type
from circlet.kernels.element_types import FLOATS, QUANTIZED
from circlet.kernels.elementwise.mapping import Native, launch_or_compute, tabulate
from circlet.native.rounding import rescale, round_away
from circlet.native.routines.elementwise import map_call
from circlet.native.routines.quantized_functions import Dequantize, Quantize, rescaled
from circlet.runtime import Node, RuntimeGraph, Tensor, register

_NARROW_RANGES = {"int4": (-8, 7), "uint4": (0, 15), "int2": (-2, 1)}


def configure_kernel_quantize(op: Node, graph: RuntimeGraph) -> None:
    source, output = op.inputs[0], op.output
    output.shape = source.shape
    if source.type != "float32":
        require_type(output, (*QUANTIZED, "int32"))
        op.prepared = requantizer(op, graph, quantized_limits(output))
        return
    require_type(output, (*QUANTIZED, *_NARROW_RANGES))
    output.quantization.broadcast(output.shape)
    if output.quantization.is_per_tensor:
        parameters = output.zero_point, *type_range(output), _bits(output.scale)
        op.prepared = Quantize(output.dtype.name), np.array(parameters, np.int32)


def execute_kernel_quantize(op: Node, graph: RuntimeGraph) -> None:
    launch_or_compute(op, graph, lambda values: quantize_values(values, op.output))


def configure_kernel_dequantize(op: Node, graph: RuntimeGraph) -> None:
    source = op.inputs[0]
    require_type(op.output, FLOATS)
    op.output.shape = source.shape
    if source.type in FLOATS:
        return
    source.quantization.broadcast(source.shape)
    is_plain = source.quantization.is_per_tensor and source.dtype.itemsize <= 2
    if is_plain and op.output.type == "float32" and not source.is_constant:
        op.prepared = Dequantize(), np.array([source.zero_point, _bits(source.scale)], np.int32)


def execute_kernel_dequantize(op: Node, graph: RuntimeGraph) -> None:
    source = op.inputs[0]
    function = np.asarray if source.type in FLOATS else source.quantization.real_values
    launch_or_compute(op, graph, function)


def requantizer(op: Node, graph: RuntimeGraph, limits: tuple[int, int, int]) -> Native:
    """From the quantisation of the operator's input to its output's."""
    source, output = op.inputs[0], op.output
    ratio, offset = source.scale / output.scale, source.zero_point
    if source.dtype.itemsize == output.dtype.itemsize == 1:
        zero_point, low, high = limits
        return tabulate(
            op, graph, lambda x: np.clip(rescale(x - offset, ratio) + zero_point, low, high)
        )
    return rescaled("identity", output.dtype, limits, [offset], [ratio])


def quantized_like_output(op: Node, graph: RuntimeGraph, source: Tensor) -> np.ndarray:
    """For execute: an input's values in the output's quantisation, for operators that pick values.

    The peers take them as they are, which is right only if the two quantisations agree.
    """
    output = op.output
    if output.type not in QUANTIZED or not (source.is_quantized and output.is_quantized):
        return source.array
    if (source.scale, source.zero_point) == (output.scale, output.zero_point):
        return source.array
    limits, ratio = quantized_limits(output), source.scale / output.scale
    function, parameters = rescaled("identity", output.dtype, limits, [source.zero_point], [ratio])
    converted = graph.scratch(source.shape, source.dtype)
    graph.launch(map_call(function, converted, [source.array], parameters))
    return converted


def type_range(tensor: Tensor) -> tuple[int, int]:
    limits = np.iinfo(tensor.dtype)
    return _NARROW_RANGES.get(tensor.type, (limits.min, limits.max))


def quantize_values(real: np.ndarray, tensor: Tensor) -> np.ndarray:
    """Real values as `tensor` stores them. The division is in float32; NaN is the lowest value."""
    scales, zero_points = tensor.quantization.broadcast(real.shape)
    low, high = type_range(tensor)
    steps = round_away(real.astype(np.float32) / scales) + zero_points
    return np.minimum(np.fmax(steps, low), high).astype(tensor.dtype)


def _bits(scale: float) -> int:
    return int(np.float32(scale).view(np.int32))


register(
    "QUANTIZE",
    configure_kernel_quantize,
    execute_kernel_quantize,
    types=("float32", *QUANTIZED, "int32"),
)
register(
    "DEQUANTIZE",
    configure_kernel_dequantize,
    execute_kernel_dequantize,
    types=(*QUANTIZED, *_NARROW_RANGES, "int32", "int64", *FLOATS),
)
