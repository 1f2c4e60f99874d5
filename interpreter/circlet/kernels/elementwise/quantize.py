"""QUANTIZE and DEQUANTIZE."""

import numpy as np

from circlet.kernels.activation import quantized_limits
from circlet.kernels.checks import require_type
from circlet.kernels.element_types import FLOATS, QUANTIZED
from circlet.kernels.elementwise.mapping import launch_or_compute
from circlet.kernels.elementwise.stored_values import (
    quantize_values,
    requantizer,
)
from circlet.model.element_types import PACKED_BITS, integer_range
from circlet.native.routines.quantized_functions import Dequantize, Quantize
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_quantize(op: Node, context: Context) -> None:
    source, output = op.inputs[0], op.output
    output.shape = source.shape
    if source.type != "float32":
        require_type(output, (*QUANTIZED, "int32"))
        op.prepared = requantizer(op, context, quantized_limits(output))
        return
    require_type(output, (*QUANTIZED, *PACKED_BITS))
    output.quantization.broadcast(output.shape)
    if output.quantization.is_per_tensor:
        parameters = output.zero_point, *integer_range(output.type), _bits(output.scale)
        op.prepared = Quantize(output.dtype.name), np.array(parameters, np.int32)


def execute_kernel_quantize(op: Node, recorder: Recorder) -> None:
    launch_or_compute(op, recorder, lambda values: quantize_values(values, op.output))


def configure_kernel_dequantize(op: Node, context: Context) -> None:
    source = op.inputs[0]
    require_type(op.output, FLOATS)
    op.output.shape = source.shape
    if source.type in FLOATS:
        return
    source.quantization.broadcast(source.shape)
    is_plain = source.quantization.is_per_tensor and source.dtype.itemsize <= 2
    if is_plain and op.output.type == "float32" and not source.is_constant:
        op.prepared = Dequantize(), np.array([source.zero_point, _bits(source.scale)], np.int32)


def execute_kernel_dequantize(op: Node, recorder: Recorder) -> None:
    source = op.inputs[0]
    function = np.asarray if source.type in FLOATS else source.quantization.real_values
    launch_or_compute(op, recorder, function)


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
    types=(*QUANTIZED, *PACKED_BITS, "int32", "int64", *FLOATS),
)
