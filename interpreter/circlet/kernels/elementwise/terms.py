"""The terms that element-wise kernels write their formulas with."""

import functools

import numpy as np
from numpy.typing import DTypeLike

from circlet.kernels.activation import float_limits, real_range, stored_range
from circlet.native.rounding import split_multiplier
from circlet.native.routines.elementwise import Formula
from circlet.native.routines.expression import Argument, Term, scalar
from circlet.native.routines.float_functions import FloatFunction
from circlet.native.routines.plain_functions import Cast, PlainFunction
from circlet.native.routines.quantized_functions import RescaleTwice
from circlet.runtime import Tensor


def real(name: str, *arguments: Argument, activation: str = "NONE") -> Term:
    """One of `FORMULAS`, and a fused activation."""
    term = Term(_float_formula(name, activation), *arguments)
    return real("tanh", term) if activation == "TANH" else term


@functools.cache
def _float_formula(name: str, activation: str) -> Formula:
    if real_range(activation) == real_range("NONE"):
        return Formula(FloatFunction(name, is_clamped=False))
    return Formula(FloatFunction(name), float_limits(activation))


def plain(name: str, *arguments: Argument, width: int = 4) -> Term:
    """One of `PLAIN_FORMULAS`."""
    return Term(_plain_formula(name, width), *arguments)


@functools.cache
def _plain_formula(name: str, width: int) -> Formula:
    return Formula(PlainFunction(name, width))


def arithmetic(name: str, output: Tensor, *arguments: Argument, activation: str = "NONE") -> Term:
    """In floats or in plain integers, whichever `output` holds. Integers wrap first."""
    if output.dtype.kind == "f":
        return real(name, *arguments, activation=activation)
    term = plain(name, *arguments, width=output.dtype.itemsize)
    if activation == "NONE":
        return term
    return clamped(term, *stored_range(output, activation), output.dtype)


def cast(argument: Argument, dtype: DTypeLike) -> Term:
    return Term(Formula(Cast(np.dtype(dtype).name)), argument)


def clamped(argument: Argument, low: float, high: float, dtype: DTypeLike) -> Term:
    return plain("minimum", plain("maximum", argument, scalar(low, dtype)), scalar(high, dtype))


def loaded(tensor: Tensor, position: int) -> Argument:
    """An operand as formulas take it: float16 as float32."""
    return plain("from_half", position) if tensor.type == "float16" else position


def rounded(term: Term, output: Tensor) -> Term:
    """A result as `output` holds it, if that is a narrow float."""
    name = {"float16": "to_half", "bfloat16": "to_bfloat16"}.get(output.type)
    return plain(name, term) if name else term


def steps_of(tensor: Tensor, position: int, dtype: DTypeLike = np.int64) -> Term:
    """A quantised operand less its zero point."""
    return plain("subtract", cast(position, dtype), scalar(tensor.zero_point, dtype))


def factors_of(ratio: float) -> list[Term]:
    """Its multiplier and exponent."""
    return [scalar(int(factor), np.int64) for factor in split_multiplier(ratio)]


def rescaled_by(steps: Term, *factors: Argument, shift: int = 0) -> Term:
    """`rounding.rescale_twice` of int64, after a shift to the left."""
    if shift:
        steps = plain("left_shift", steps, scalar(shift, np.int64))
    return Term(Formula(RescaleTwice()), steps, *factors)


def stored_steps(
    steps: Argument, output: Tensor, activation: str = "NONE", dtype: DTypeLike = np.int64
) -> Term:
    """Whole steps from the zero point, as `output` stores them."""
    total = plain("add", steps, scalar(output.zero_point, dtype))
    return cast(clamped(total, *stored_range(output, activation), dtype), output.dtype)


def exact_value(tensor: Tensor, position: int) -> Term:
    """The real value as float64, which holds it without rounding."""
    return real(
        "multiply", steps_of(tensor, position, np.float64), scalar(tensor.scale, np.float64)
    )


def rounded_once(value: Argument, output: Tensor, activation: str = "NONE") -> Term:
    """A float64 as `output` stores it, for scales too far apart for 32 bits."""
    steps = real("round_away", real("divide", value, scalar(output.scale, np.float64)))
    return stored_steps(steps, output, activation, np.float64)
