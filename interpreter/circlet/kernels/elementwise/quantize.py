"""QUANTIZE and DEQUANTIZE."""

import numpy as np

from circlet.kernels.activation import quantized_limits
from circlet.kernels.checks import require_type
from circlet.kernels.element_types import FLOATS, QUANTIZED
from circlet.kernels.elementwise.mapping import (
    execute_kernel_map,
    formula_of,
    launch_map,
)
from circlet.kernels.elementwise.stored_values import dequantizer, quantizer, requantizer
from circlet.kernels.elementwise.terms import (
    cast,
    real,
    rounded,
)
from circlet.model.element_types import PACKED_BITS
from circlet.native.routines.expression import Term, compose
from circlet.runtime import Context, Node, Recorder, Tensor, register


def configure_kernel_quantize(op: Node, context: Context) -> None:
    source, output = op.inputs[0], op.output
    output.shape = source.shape
    if source.type != "float32":
        require_type(output, (*QUANTIZED, "int32"))
        op.formula = requantizer(op, context, quantized_limits(output))
        return
    require_type(output, (*QUANTIZED, *PACKED_BITS))
    output.quantization.broadcast(output.shape)
    if output.quantization.is_per_tensor:
        quotient_type = context.arithmetic(op, source, output).quantizing_type
        op.formula = quantizer(output, output.scale, output.zero_point, quotient_type)


def execute_kernel_quantize(op: Node, recorder: Recorder) -> None:
    if op.formula:
        execute_kernel_map(op, recorder)
        return
    steps = real("add", real("round_away", real("divide", 0, 1)), cast(2, np.float32))
    formula = compose(Term(quantizer(op.output, 1, 0), steps), 3)
    operands = (op.inputs[0], *op.output.quantization.broadcast(op.output.shape))
    launch_map(recorder, formula, op.output.array, operands)


def configure_kernel_dequantize(op: Node, context: Context) -> None:
    source = op.inputs[0]
    require_type(op.output, FLOATS)
    op.output.shape = source.shape
    if source.type in FLOATS:
        op.formula = formula_of(
            op, lambda x: cast(x, np.float64 if op.output.type == "float16" else op.output.dtype)
        )
        return
    source.quantization.broadcast(source.shape)
    if source.quantization.is_per_tensor and source.dtype.itemsize <= 2:
        op.formula = formula_of(op, lambda x: _widened(Term(dequantizer(source), x), op.output))


def execute_kernel_dequantize(op: Node, recorder: Recorder) -> None:
    source, output = op.inputs[0], op.output
    if op.formula:
        execute_kernel_map(op, recorder)
        return
    exact = np.float32 if source.dtype.itemsize <= 2 else np.float64
    steps = real("subtract", cast(0, exact), cast(2, exact))
    value = cast(real("multiply", steps, cast(1, exact)), np.float32)
    formula = compose(rounded(_widened(value, output), output), 3)
    operands = (source, *source.quantization.broadcast(source.shape))
    launch_map(recorder, formula, output.array, operands)


def _widened(single: Term, output: Tensor) -> Term:
    return cast(single, np.float64) if output.type == "float64" else single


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
