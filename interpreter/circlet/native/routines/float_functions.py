"""Element-wise functions of float32."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from circlet.native.backends.portable import Code
from circlet.native.routines.elementwise import Function
from circlet.native.values import Pointer, Value

_LN2_HIGH = 0.693359375  # few bits, so that its multiples are exact
_LN2_LOW = math.log(2) - _LN2_HIGH
_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest integer in the low bits


def exp(code: Code, x: Value) -> Value:
    """Within about one unit in the last place. Overflows to infinity and underflows to zero."""
    x = code.clamp(x, -104.0, 89.0)
    rounded = code.multiply_add(x, 1 / math.log(2), _ROUNDER)
    power = rounded - _ROUNDER
    rest = code.multiply_add(power, -_LN2_LOW, code.multiply_add(power, -_LN2_HIGH, x))
    series = polynomial(code, rest, [1 / math.factorial(n) for n in range(8)])
    # 2**power in two factors, since it may lie outside the normal floats.
    exponent = rounded.view(np.int32) - int(np.float32(_ROUNDER).view(np.int32))
    half = exponent >> 1
    first, second = (((part + 127) << 23).view(np.float32) for part in (half, exponent - half))
    return series * first * second


def polynomial(code: Code, x: Value, coefficients: list[float]) -> Value:
    """Coefficients run from the constant term upwards."""
    result = code.constant(coefficients[-1], x.dtype, x.lanes)
    for coefficient in reversed(coefficients[:-1]):
        result = code.multiply_add(result, x, coefficient)
    return result


def logistic(code: Code, x: Value) -> Value:
    small = exp(code, -code.apply("fabs", x))
    return code.select(x < 0, small, 1.0) / (1.0 + small)


def tanh(code: Code, x: Value) -> Value:
    size = code.apply("fabs", x)
    small = exp(code, size * -2.0)
    # Near zero the difference cancels, and Taylor's series takes over.
    series = size * polynomial(code, x * x, [1, -1 / 3, 2 / 15, -17 / 315, 62 / 2835])
    result = code.select(size < 0.25, series, (1.0 - small) / (1.0 + small))
    return code.apply("copysign", result, x)


def _hard_swish(code: Code, x: Value) -> Value:
    return x * code.clamp(x + 3.0, 0.0, 6.0) / 6.0


FORMULAS: dict[str, Callable[..., Value]] = {
    "identity": lambda code, x: x,
    "abs": lambda code, x: code.apply("fabs", x),
    "negative": lambda code, x: -x,
    "square": lambda code, x: x * x,
    "sqrt": lambda code, x: code.apply("sqrt", x),
    "rsqrt": lambda code, x: 1.0 / code.apply("sqrt", x),
    "exp": exp,
    "logistic": logistic,
    "tanh": tanh,
    "hard_swish": _hard_swish,
    "add": lambda code, x, y: x + y,
    "subtract": lambda code, x, y: x - y,
    "multiply": lambda code, x, y: x * y,
    "divide": lambda code, x, y: x / y,
    "maximum": Code.maximum,
    "minimum": Code.minimum,
    "squared_difference": lambda code, x, y: (x - y) * (x - y),
    "prelu": lambda code, x, slope: code.select(x < 0, x * slope, x),
}


@dataclass(frozen=True)
class FloatFunction(Function):
    """One of FORMULAS, then a clamp. Parameters: float32 low and high."""

    name: str

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        low, high = parameters.of(np.float32)[0], parameters.of(np.float32)[1]
        return lambda *values: code.clamp(FORMULAS[self.name](code, *values), low, high)
