"""FAKE_QUANT."""

import math

import numpy as np

from circlet.errors import DeclarationError
from circlet.kernels.element_types import FLOAT32
from circlet.kernels.elementwise.mapping import (
    configure_elementwise,
    execute_kernel_map,
    formula_of,
)
from circlet.kernels.elementwise.terms import (
    clamped,
    real,
)
from circlet.native.rounding import round_away
from circlet.native.routines.expression import Argument, Term, scalar
from circlet.runtime import Context, Node, register


def configure_kernel_fake_quant(op: Node, context: Context) -> None:
    configure_elementwise(op)
    options = op.options
    least = 1 + options.narrow_range
    if not least <= options.num_bits <= 16:
        raise DeclarationError(f"num_bits is {options.num_bits}, expected {least} to 16")
    if not -math.inf < options.min < options.max < math.inf:
        raise DeclarationError(
            f"the range is {options.min} to {options.max}, expected finite ends in rising order"
        )
    levels = int(options.narrow_range), 2**options.num_bits - 1
    ends = np.float32(options.min), np.float32(options.max)
    with np.errstate(all="ignore"):
        op.formula = formula_of(op, lambda x: _fake_quantize(x, *ends, *levels))


def _fake_quantize(
    value: Argument, least: np.float32, most: np.float32, first: int, last: int
) -> Term:
    """The range moves a little, so that zero is one of its levels."""
    scale = (most - least) / (last - first)
    zero_point = round_away(np.clip(first - least / scale, first, last))
    low, high = (first - zero_point) * scale, (last - zero_point) * scale
    start, step, gain = (scalar(float(number), np.float32) for number in (low, scale, 1 / scale))
    above = real("subtract", clamped(value, low, high, np.float32), start)
    return real(
        "add", real("multiply", real("round_away", real("multiply", above, gain)), step), start
    )


register(
    "FAKE_QUANT",
    configure_kernel_fake_quant,
    execute_kernel_map,
    types=FLOAT32,
    options="FakeQuantOptions",
)
