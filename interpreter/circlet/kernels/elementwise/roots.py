"""SQRT and RSQRT."""

import math

import numpy as np

from circlet.kernels.element_types import FLOATS, QUANTIZED
from circlet.kernels.elementwise.mapping import (
    configure_elementwise,
    execute_kernel_map,
    forbid,
    operation,
    tabulate,
)
from circlet.native.codegen.fixed_point import inverse_square_root
from circlet.native.rounding import INT32_MAX, rescale_twice, split_multiplier
from circlet.runtime import Context, Node, register

_FRACTION_BITS = 20


def configure_kernel_root(op: Node, context: Context) -> None:
    configure_elementwise(op)
    source, output = op.inputs[0], op.output
    if output.type in FLOATS:
        op.formula = context.remember(op, op.name, lambda: operation(op, op.name.lower()))
        return
    function = _root if op.name == "SQRT" else _inverse_root
    scales, offset, name = (source.scale, output.scale), source.zero_point, str(source)
    table = tabulate(
        op, context, lambda x: function(np.maximum(x - offset, 0), *scales) + output.zero_point
    )

    def explain(values: np.ndarray) -> str:
        return f"{name} holds {values.min()}, below its zero point {offset}"

    # Integers have no NaN to give.
    forbid(op, table, np.iinfo(source.dtype).min, offset - 1, explain)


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
    register(_name, configure_kernel_root, execute_kernel_map, types=(*FLOATS, *QUANTIZED))
