"""Element-wise functions of floats."""

import math
import operator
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
_LOG2_E = 1 / math.log(2)
# The other fits are minimax too: 2**x within 1 / 2 of zero, and from 0 to 1; sin(x) / x in x * x,
# up to pi / 2; tanh(x) / x as a ratio in x * x; log2 of the normal tail, weighted by that tail.
_EXP2_FIT = [1, 0.693146978, 0.24022242, 0.0555073375, 0.00967151668, 0.00132647388]
_FRACTION_FIT = [1, 0.693151312, 0.240164445, 0.0557999314, 0.00901700482, 0.00186714211]
_SINE_FIT = [1, -0.166666595, 0.00833306602, -0.000198095849, 2.60573845e-06]
_TANH_ABOVE = [1, 0.134345355, 0.00355952456, 2.16831342e-05, 1.49031177e-08]
_TANH_BELOW = [1, 0.467678638, 0.0261191636, 0.000339104289, 8.3963798e-07]
_TAIL_FIT = [-1, -1.15107016, -0.459368184, -0.0523880648, 0.00730067968, -0.000502870796]
# By least squares: erf(x) / x in x * x, up to 1; log(1 - erf(x)) from 1 to 4, weighted.
_ERF_FIT = [
    *(1.12837917, -0.376126299, 0.112836257, -0.0268553969),
    *(0.00519121295, -0.0008034794, 7.93330329e-05),
]
_ERF_TAIL_FIT = [
    *(-0.00286808938, -1.11672998, -0.655492732, -0.0879369114),
    *(0.0145409256, -0.00111884329),
]
_PI_PARTS = 3.1415926534682512, 1.2154201013012384e-10  # the first has 33 bits
_GELU_GAIN = -2 * math.sqrt(2 / math.pi) * _LOG2_E


def exp(code: Code, x: Value) -> Value:
    """Within about three units in the last place. Overflows to infinity and underflows to zero."""
    x, rounder = code.clamp(x, -104.0, 89.0), _ROUNDER + 254
    rounded = code.multiply_add(x, _LOG2_E, rounder)
    power = rounded - rounder
    rest = code.multiply_add(power, -_LN2_LOW, code.multiply_add(power, -_LN2_HIGH, x))
    series = _polynomial(code, rest, _EXP_FIT)
    # 2**power in two factors, since it may lie outside the normal floats.
    both = rounded.view(np.int32)
    first = (both >> 1) << 23
    return series * first.view(np.float32) * ((both << 23) - first).view(np.float32)


def decay(code: Code, x: Value) -> Value:
    """A cheaper `exp` for x <= 0, as if x were a unit off. It underflows to zero early."""
    power = _exp2(code, exponent := x * _LOG2_E)
    if not code.has_scale:
        return power
    # Subnormal numbers would slow whatever multiplies by them.
    return code.select(exponent < -126.0, code.constant(0, x.dtype), power)


def _exp2(code: Code, x: Value, may_overflow: bool = False) -> Value:
    if x.dtype == np.float64:
        return _call_library(code, "exp2", x)
    if code.has_scale and x.lanes == code.lanes:
        return code.scale(_polynomial(code, code.fraction(x), _FRACTION_FIT), x)
    x = code.clamp(x, -127.0, 128.0) if may_overflow else code.at_least(x, -127.0)
    rounder = _ROUNDER + 127  # the low bits are then the exponent field of a power of two
    rounded = x + rounder
    power = (rounded.view(np.int32) << 23).view(np.float32)
    return _polynomial(code, x - (rounded - rounder), _EXP2_FIT) * power


def _polynomial(code: Code, x: Value, coefficients: list[float]) -> Value:
    """Coefficients run from the constant term upwards."""
    result = code.constant(coefficients[-1], x.dtype, x.lanes)
    for coefficient in reversed(coefficients[:-1]):
        result = code.multiply_add(result, x, coefficient)
    return result


def logistic(code: Code, x: Value) -> Value:
    return 1.0 / (1.0 + _exp2(code, x * -_LOG2_E, may_overflow=True))


def tanh(code: Code, x: Value) -> Value:
    x = code.clamp(x, -9.0, 9.0)  # where the ratio has passed 1
    square = x * x
    ratio = _polynomial(code, square, _TANH_ABOVE) / _polynomial(code, square, _TANH_BELOW)
    return code.clamp(x * ratio, -1.0, 1.0)


def _wave(code: Code, x: Value, name: str) -> Value:
    """Half turns are taken off in float64. Angles too large for that go to C's library."""
    angle, phase = x.to(np.float64), 0.5 * (name == "cos")
    rounded = code.multiply_add(angle, 1 / math.pi, phase) + 1.5 * 2**52
    turns = rounded - 1.5 * 2**52 - phase
    for part in _PI_PARTS:
        angle = code.multiply_add(turns, -part, angle)
    rest = angle.to(np.float32)
    sine = rest * _polynomial(code, rest * rest, _SINE_FIT)
    sign = rounded.view(np.int64).to(np.int32) << 31
    result = code.variable(code.clamp((sine.view(np.int32) ^ sign).view(np.float32), -1.0, 1.0))
    is_large = code.apply("fabs", x) > 2.0**20
    with code.when(code.reduce(is_large.to(np.int32), operator.or_).differs(0)):
        result.value = code.select(is_large, _call_library(code, name, x), result.value)
    return code.select(x.equals(0), x, result.value) if name == "sin" else result.value


def _call_library(code: Code, name: str, *values: Value) -> Value:
    """One of C's functions, lane by lane."""
    lanes, dtype = values[0].lanes, values[0].dtype
    slots = [code.stack(dtype, lanes) for _ in values]
    for slot, value in zip(slots, values, strict=True):
        slot.store(value)
    with code.loop(0, lanes, once=True) as lane:
        arguments = [slot[lane] for slot in slots]
        slots[0][lane] = code.call_named(name + "f" * (dtype == np.float32), *arguments)
    return slots[0].load(lanes)


def log(code: Code, x: Value) -> Value:
    is_subnormal = x < 2.0**-126
    bits = code.select(is_subnormal, x * 2.0**23, x).view(np.int32)
    # x = fraction * 2**exponent, with the fraction between sqrt(1/2) and sqrt(2).
    exponent = (bits - int(np.float32(math.sqrt(0.5)).view(np.int32))) >> 23
    fraction = (bits - (exponent << 23)).view(np.float32)
    power = code.select(is_subnormal, exponent - 23, exponent).to(np.float32)
    ratio = (fraction - 1.0) / (fraction + 1.0)
    series = ratio * _polynomial(code, ratio * ratio, [2 / n for n in (1, 3, 5, 7, 9)])
    result = code.multiply_add(power, _LN2_HIGH, code.multiply_add(power, _LN2_LOW, series))
    result = code.select(x < math.inf, result, x)
    return code.select(x.differs(0), code.select(x > 0, result, math.nan), -math.inf)


def _elu(code: Code, x: Value) -> Value:
    series = x * _polynomial(code, x, [1 / math.factorial(n) for n in range(1, 8)])
    below = code.select(x > -0.25, series, exp(code, code.at_most(x, 0.0)) - 1.0)
    return code.select(x < 0, below, x)


def _gelu(code: Code, x: Value) -> Value:
    tail = _exp2(code, _polynomial(code, code.apply("fabs", x), _TAIL_FIT))
    return x * code.select(x < 0, tail, 1.0 - tail)


def _erf(code: Code, x: Value) -> Value:
    size = code.at_most(code.apply("fabs", x), 4.0)  # from where it rounds to 1
    far = 1.0 - decay(code, _polynomial(code, size, _ERF_TAIL_FIT))
    near = size * _polynomial(code, size * size, _ERF_FIT)
    return code.apply("copysign", code.select(size >= 1, far, near), x)


def _gelu_by_tanh(code: Code, x: Value) -> Value:
    """(1 + tanh(u)) / 2 is the logistic of 2u."""
    exponent = x * code.multiply_add(x * x, 0.044715 * _GELU_GAIN, _GELU_GAIN)
    return x / (1.0 + _exp2(code, exponent, may_overflow=True))


def _hard_swish(code: Code, x: Value) -> Value:
    return x * (code.clamp(x + 3.0, 0.0, 6.0) * (1 / 6))


def _sign(code: Code, x: Value) -> Value:
    one = code.constant(1, x.dtype, x.lanes)
    return code.select(x > 0, one, code.select(x < 0, -one, code.apply("fabs", x)))


def _floor_divide(code: Code, x: Value, y: Value) -> Value:
    return code.apply("floor", x.to(np.float64) / y.to(np.float64)).to(x.dtype)


def _remainder(code: Code, x: Value, y: Value) -> Value:
    """With the divisor's sign."""
    rest = _call_library(code, "fmod", x, y)
    moved = code.select((rest < 0) ^ (y < 0), rest + y, rest)
    return code.select(rest.equals(0), code.apply("copysign", rest, y), moved)


def _round_away(code: Code, x: Value) -> Value:
    whole = code.apply("trunc", x)
    step = code.apply("copysign", code.constant(1, x.dtype, x.lanes), x)
    return code.select(code.apply("fabs", x - whole) >= 0.5, whole + step, whole)


def _hypot(code: Code, x: Value, y: Value) -> Value:
    """The squares of float32 are exact in float64. An infinite side outweighs a NaN, as in C."""
    left, right = x.to(np.float64), y.to(np.float64)
    length = code.apply("sqrt", left * left + right * right).to(np.float32)
    for side in (code.apply("fabs", x), code.apply("fabs", y)):
        length = code.select(side > np.finfo(np.float32).max.item(), side, length)
    return length


def _library(name: str) -> Callable[..., Value]:
    return lambda code, *values: _call_library(code, name, *values)


FORMULAS: dict[str, Callable[..., Value]] = {
    "identity": lambda code, x: x,
    "abs": lambda code, x: code.apply("fabs", x),
    "negative": lambda code, x: -x,
    "sign": _sign,
    "square": lambda code, x: x * x,
    "sqrt": lambda code, x: code.apply("sqrt", x),
    "rsqrt": lambda code, x: 1.0 / code.apply("sqrt", x),
    "floor": lambda code, x: code.apply("floor", x),
    "ceil": lambda code, x: code.apply("ceil", x),
    "round": lambda code, x: code.apply("rint", x),
    "round_away": _round_away,
    "exp": exp,
    "log": log,
    "sin": lambda code, x: _wave(code, x, "sin"),
    "cos": lambda code, x: _wave(code, x, "cos"),
    "elu": _elu,
    "erf": _erf,
    "gelu": _gelu,
    "gelu_by_tanh": _gelu_by_tanh,
    "logistic": logistic,
    "tanh": tanh,
    "hard_swish": _hard_swish,
    "add": lambda code, x, y: x + y,
    "subtract": lambda code, x, y: x - y,
    "multiply": lambda code, x, y: x * y,
    "divide": lambda code, x, y: x / y,
    "floor_divide": _floor_divide,
    "remainder": _remainder,
    "squared_difference": lambda code, x, y: (x - y) * (x - y),
    "maximum": Code.maximum,
    "minimum": Code.minimum,
    "prelu": lambda code, x, slope: code.select(x < 0, x * slope, x),
    "power": _library("pow"),
    "atan2": _library("atan2"),
    "hypot": _hypot,
}
# In place of the formulas that are fitted to float32.
_IN_DOUBLE: dict[str, Callable[..., Value]] = {
    "hypot": _library("hypot"),
    **{name: _library(name) for name in ("exp", "log", "sin", "cos", "tanh", "erf")},
    "elu": lambda code, x: code.select(x < 0, _call_library(code, "expm1", x), x),
    "gelu": lambda code, x: 0.5 * x * _call_library(code, "erfc", x * -math.sqrt(0.5)),
}
_COSTS = {
    **dict.fromkeys((*_IN_DOUBLE, "gelu_by_tanh", "logistic"), 24),
    **dict.fromkeys(("remainder", "power", "atan2", "hypot"), 800),
}


class FloatFunction(Function):
    """One of FORMULAS, of float32 or float64. Parameters, if clamped: float32 low and high."""

    name: str
    is_clamped: bool = True

    @property
    def cost(self) -> int:  # type: ignore[override]
        return _COSTS.get(self.name, 2)

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        limits = [parameters.of(np.float32)[i] for i in range(2 * self.is_clamped)]

        def compute(*values: Value) -> Value:
            formulas = FORMULAS | _IN_DOUBLE if values[0].dtype == np.float64 else FORMULAS
            result = formulas[self.name](code, *values)
            return code.clamp(result, *(x.to(result.dtype) for x in limits)) if limits else result

        return compute
