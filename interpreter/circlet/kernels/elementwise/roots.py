"""SQRT and RSQRT."""

import math

import numpy as np

from circlet.kernels.element_types import FLOATS, QUANTIZED
from circlet.kernels.elementwise.mapping import (
    configure_elementwise,
    formula,
    launch_or_compute,
    tabulate,
)
from circlet.native.codegen.fixed_point import inverse_square_root
from circlet.native.rounding import INT32_MAX, rescale_twice, split_multiplier
from circlet.native.routine import Call
from circlet.native.routines.lower_bound import LowerBound
from circlet.runtime import Context, Node, Recorder, Tensor, register

_FRACTION_BITS = 20


def configure_kernel_root(op: Node, context: Context) -> None:
    configure_elementwise(op)
    source, output = op.inputs[0], op.output
    if output.type == "float32":
        op.prepared = formula(op.name.lower())
    elif output.type in QUANTIZED:
        function = _root if op.name == "SQRT" else _inverse_root
        scales, offset = (source.scale, output.scale), source.zero_point
        op.prepared = tabulate(
            op, context, lambda x: function(np.maximum(x - offset, 0), *scales) + output.zero_point
        )


def execute_kernel_root(op: Node, recorder: Recorder) -> None:
    if op.output.type in QUANTIZED:
        _refuse_negatives(recorder, op.inputs[0])
    launch_or_compute(op, recorder, np.sqrt if op.name == "SQRT" else lambda x: 1 / np.sqrt(x))


def _refuse_negatives(recorder: Recorder, source: Tensor) -> None:
    """Integers have no NaN to give."""
    array, zero_point = source.array, source.zero_point
    if zero_point > np.iinfo(array.dtype).min:
        recorder.launch(
            Call(LowerBound(source.type), LowerBound.Record(array, array.size, zero_point)),
            explain=lambda: f"{source} holds {array.min()}, below its zero point {zero_point}",
        )


def _root(steps: np.ndarray, scale: float, output_scale: float) -> np.ndarray:
    """LiteRT truncates here."""
    return np.trunc(np.sqrt(steps.astype(np.float32) * scale) / output_scale)


def _inverse_root(steps: np.ndarray, scale: float, output_scale: float) -> np.ndarray:
    if not scale:
        return np.full_like(steps, INT32_MAX)
    multiplier, exponent = inverse_square_root(np.clip(steps, 1, 2**29 - 1))
    inverse = rescale_twice(1, multiplier, exponent + _FRACTION_BITS)
    multiplier, exponent = split_multiplier(1 / (math.sqrt(scale) * output_scale))
    result = rescale_twice(inverse, multiplier, exponent - _FRACTION_BITS)
    return np.where((steps > 0) & (exponent < 30), result, INT32_MAX)


for _name in ("SQRT", "RSQRT"):
    register(_name, configure_kernel_root, execute_kernel_root, types=(*FLOATS, *QUANTIZED))
