"""SOFTMAX, along the last axis."""

import functools
import math
from collections.abc import Callable

import numpy as np

from circlet.kernels.checks import require, require_type
from circlet.kernels.element_types import QUANTIZED
from circlet.kernels.elementwise.quantize import quantize_values
from circlet.kernels.interpolation import interpolation_table
from circlet.native.fixed_point import exp_of_negative
from circlet.native.rounding import INT32_MAX, rescale_twice, split_multiplier
from circlet.native.routine import Call
from circlet.native.routines.softmax import ByteSoftmax, FloatSoftmax, WordSoftmax
from circlet.runtime import Node, RuntimeGraph, Tensor, register

# The output's scale and zero point that the fixed-point arithmetic is made for, by (input, output).
_USUAL_QUANTIZATION = {
    ("int8", "int8"): (2**-8, -128),
    ("uint8", "uint8"): (2**-8, 0),
    ("int8", "int16"): (2**-16, -32768),
    ("uint8", "int16"): (2**-16, -32768),
    ("int16", "int16"): (2**-15, 0),
}


def configure_kernel_softmax(op: Node, graph: RuntimeGraph) -> None:
    source, output, beta = op.inputs[0], op.output, op.options.beta
    require(source.rank > 0, f"{source} is a scalar, expected at least one axis")
    require_type(output, {source.type, "int16"} if source.type in QUANTIZED else [source.type])
    require(math.isfinite(beta), f"beta is {beta}, expected a finite number")
    output.shape = source.shape
    if source.type == "float32":
        op.prepared = FloatSoftmax(), beta
    elif source.type in QUANTIZED and _suits_fixed_point(source, output, beta):
        op.prepared = _fixed_point(source, output, beta)


def execute_kernel_softmax(op: Node, graph: RuntimeGraph) -> None:
    source = op.inputs[0]
    if op.prepared is None:
        graph.compute(op, functools.partial(_through_real_values, op))
        return
    routine, *parameters = op.prepared
    length = source.shape[-1]
    record = routine.Record(source.array, op.output.array, length, *parameters)
    graph.launch(Call(routine, record, source.size // length, source.size * 2))


def _suits_fixed_point(source: Tensor, output: Tensor, beta: float) -> bool:
    scale, zero_point = _USUAL_QUANTIZATION[source.type, output.type]
    is_usual = math.isclose(output.scale, scale, rel_tol=1e-3) and output.zero_point == zero_point
    return source.scale * beta >= 0 and is_usual


def _fixed_point(source: Tensor, output: Tensor, beta: float) -> tuple[object, ...]:
    """The routine, then the rest of its record."""
    if source.type == "int16":
        multiplier, exponent = split_multiplier(source.scale * beta / (10 / 65535))
        return WordSoftmax(), int(multiplier), int(exponent), *_word_tables()
    return ByteSoftmax(source.type, output.type), byte_exponentials(source.scale * beta)


def byte_exponentials(scale: float) -> np.ndarray:
    """exp(-scale * distance) with 31 fraction bits, for each distance below a row's peak."""
    multiplier, exponent = split_multiplier(min(scale * 2**26, INT32_MAX))
    distances = np.arange(256)
    is_kept = distances <= 31 * 2.0 ** (26 - exponent)
    powers = exp_of_negative(rescale_twice(-distances * is_kept, multiplier, exponent), 5)
    return (powers * is_kept).astype(np.int32)


@functools.cache
def _word_tables() -> tuple[np.ndarray, ...]:
    """exp on -10..0, and 1 / (1 + x) on 0..1."""
    steps = np.float32(65535)
    curves: list[tuple[Callable[[np.ndarray], np.ndarray], np.float32, int]] = [
        (lambda x: np.exp(x.astype(np.float64)).astype(np.float32), 10 / steps, 32767),
        (lambda x: 1 / (1 + x), 1 / steps, -32768),
    ]
    return tuple(interpolation_table(*curve, 2 / steps) for curve in curves)


def _through_real_values(op: Node, values: np.ndarray) -> np.ndarray:
    """For the rarer floats, and for quantisations that no device kernel accepts."""
    source = op.inputs[0]
    real = source.quantization.real_values(values) if source.is_quantized else values
    scaled = real.astype(np.float64) * op.options.beta
    powers = np.exp(scaled - scaled.max(-1, keepdims=True))
    shares = powers / powers.sum(-1, keepdims=True)
    return quantize_values(shares, op.output) if source.is_quantized else shares


register(
    "SOFTMAX",
    configure_kernel_softmax,
    execute_kernel_softmax,
    types=("float32", "float16", "float64", *QUANTIZED),
    options="SoftmaxOptions",
)
