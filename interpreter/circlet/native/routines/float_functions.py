"""Element-wise functions of float32."""

import math
from collections.abc import Callable

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routines.elementwise import Function

_LN2_HIGH = 0.693359375  # few bits, so that its multiples are exact
_LN2_LOW = math.log(2) - _LN2_HIGH
# exp within ln(2) / 2 of zero, fitted for the least relative error.
_EXP_FIT = [1, 0.999999707, 0.499991495, 0.166676362, 0.0418979293, 0.00829031463]
_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest integer in the low bits
# Chebyshev's fit of log(erfc(z) / t) + z * z in t = 1 / (1 + z / 2), from Numerical Recipes.
_ERFC_FIT = [
    *(-1.26551223, 1.00002368, 0.37409196, 0.09678418, -0.18628806),
    *(0.27886807, -1.13520398, 1.48851587, -0.82215223, 0.17087277),
]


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


def decay(code: Code, x: Value) -> Value:
    """A cheaper `exp` for x <= 0, within about three units. It underflows to zero early."""
    rounder = _ROUNDER + 127  # the low bits are then the exponent field of 2**power
    rounded = code.multiply_add(x, 1 / math.log(2), rounder)
    power = rounded - rounder
    rest = code.multiply_add(power, -_LN2_LOW, code.multiply_add(power, -_LN2_HIGH, x))
    result = polynomial(code, rest, _EXP_FIT) * (rounded.view(np.int32) << 23).view(np.float32)
    return code.select(x < -87.3, code.constant(0, np.float32), result)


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


def log(code: Code, x: Value) -> Value:
    is_subnormal = x < 2.0**-126
    bits = code.select(is_subnormal, x * 2.0**23, x).view(np.int32)
    # x = fraction * 2**exponent, with the fraction between sqrt(1/2) and sqrt(2).
    exponent = (bits - int(np.float32(math.sqrt(0.5)).view(np.int32))) >> 23
    fraction = (bits - (exponent << 23)).view(np.float32)
    power = code.select(is_subnormal, exponent - 23, exponent).to(np.float32)
    ratio = (fraction - 1.0) / (fraction + 1.0)
    series = ratio * polynomial(code, ratio * ratio, [2 / n for n in (1, 3, 5, 7, 9)])
    result = code.multiply_add(power, _LN2_HIGH, code.multiply_add(power, _LN2_LOW, series))
    result = code.select(x < math.inf, result, x)
    return code.select(x.differs(0), code.select(x > 0, result, math.nan), -math.inf)


def _elu(code: Code, x: Value) -> Value:
    series = x * polynomial(code, x, [1 / math.factorial(n) for n in range(1, 8)])
    below = code.select(x > -0.25, series, exp(code, code.at_most(x, 0.0)) - 1.0)
    return code.select(x < 0, below, x)


def _gelu(code: Code, x: Value) -> Value:
    size = code.apply("fabs", x) * math.sqrt(0.5)
    t = 1.0 / code.multiply_add(size, 0.5, 1.0)
    tail = 0.5 * t * exp(code, polynomial(code, t, _ERFC_FIT) - size * size)
    return x * code.select(x < 0, tail, 1.0 - tail)


def _gelu_by_tanh(code: Code, x: Value) -> Value:
    """(1 + tanh(u)) / 2 is the logistic of 2u."""
    gain = 2 * math.sqrt(2 / math.pi)
    return x * logistic(code, x * code.multiply_add(x * x, 0.044715 * gain, gain))


def _hard_swish(code: Code, x: Value) -> Value:
    return x * code.clamp(x + 3.0, 0.0, 6.0) / 6.0


FORMULAS: dict[str, Callable[..., Value]] = {
    "identity": lambda code, x: x,
    "abs": lambda code, x: code.apply("fabs", x),
    "negative": lambda code, x: -x,
    "square": lambda code, x: x * x,
    "sqrt": lambda code, x: code.apply("sqrt", x),
    "rsqrt": lambda code, x: 1.0 / code.apply("sqrt", x),
    "floor": lambda code, x: code.apply("floor", x),
    "ceil": lambda code, x: code.apply("ceil", x),
    "round": lambda code, x: code.apply("rint", x),
    "exp": exp,
    "log": log,
    "elu": _elu,
    "gelu": _gelu,
    "gelu_by_tanh": _gelu_by_tanh,
    "logistic": logistic,
    "tanh": tanh,
    "hard_swish": _hard_swish,
    "add": lambda code, x, y: x + y,
    "subtract": lambda code, x, y: x - y,
    "multiply": lambda code, x, y: x * y,
    "divide": lambda code, x, y: x / y,
    "squared_difference": lambda code, x, y: (x - y) * (x - y),
    "prelu": lambda code, x, slope: code.select(x < 0, x * slope, x),
}
_SERIES = ("exp", "log", "elu", "gelu", "gelu_by_tanh", "logistic", "tanh")


class FloatFunction(Function):
    """One of FORMULAS, then a clamp. Parameters: float32 low and high."""

    name: str

    @property
    def cost(self) -> int:  # type: ignore[override]
        return 30 if self.name in _SERIES else 2

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        low, high = parameters.of(np.float32)[0], parameters.of(np.float32)[1]
        return lambda *values: code.clamp(FORMULAS[self.name](code, *values), low, high)
