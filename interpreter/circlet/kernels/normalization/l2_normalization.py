"""L2_NORMALIZATION: each row along the last axis divided by its length."""

import numpy as np

from circlet.kernels.activation import real_range
from circlet.kernels.checks import require_same_type
from circlet.kernels.element_types import QUANTIZED
from circlet.kernels.elementwise.terms import (
    plain,
    real,
    rescaled_by,
    steps_of,
    stored_steps,
)
from circlet.kernels.normalization.rows import (
    configure_rows,
    execute_kernel_rows,
    fixed_point,
    in_reals,
    integer,
    is_quantized_as,
    statistic,
)
from circlet.native.routines.expression import Term, compose, scalar
from circlet.runtime import Context, Node, Tensor, register

_SHORTEST = 1e-6  # stands in for the length of a row of zeros
_USUAL_ZERO_POINTS = {"int8": 0, "uint8": 128}


def configure_kernel_l2_normalization(op: Node, context: Context) -> None:
    source, output = op.inputs[0], op.output
    require_same_type(source, output)
    configure_rows(op)
    real_range(activation := op.options.fused_activation_function)
    zero_point = _USUAL_ZERO_POINTS.get(source.type)
    if zero_point is not None and is_quantized_as(output, 1 / 128, zero_point):
        op.prepared = compose(stored_steps(_in_fixed_point(source), output, activation), 1)
    else:
        is_ignored = activation == "TANH" and source.type in QUANTIZED
        op.prepared = in_reals(op, lambda x: _unit(x, "NONE" if is_ignored else activation))


def _unit(x: Term, activation: str) -> Term:
    length = real("sqrt", statistic("sum", real("square", x)))
    return real(
        "divide", x, real("maximum", length, scalar(_SHORTEST, np.float64)), activation=activation
    )


def _in_fixed_point(source: Tensor) -> Term:
    steps = steps_of(source, 0)
    squares = plain("maximum", statistic("sum", plain("square", steps)), integer(1))
    excess = plain("subtract", fixed_point("bit_length", squares), integer(28))
    quarterings = plain("right_shift", plain("maximum", excess, integer(0)), integer(1))
    fitting = plain("right_shift", squares, plain("add", quarterings, quarterings))
    # The factor of 128 goes into int8's shift but into uint8's values, and so they round apart.
    bits = 7 if source.type == "uint8" else 0
    exponent = plain("subtract", fixed_point("inverse_root_exponent", fitting), quarterings)
    factors = (
        fixed_point("inverse_root_multiplier", fitting),
        plain("add", exponent, integer(7 - bits)),
    )
    return rescaled_by(steps, *factors, shift=bits)


register(
    "L2_NORMALIZATION",
    configure_kernel_l2_normalization,
    execute_kernel_rows,
    types=("float32", *QUANTIZED),
    options="L2NormOptions",
)
