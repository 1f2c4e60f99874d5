"""Element-wise functions of values as they are stored.

Booleans travel as uint8, and float16 as uint16.
"""

import operator
from collections.abc import Callable

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.half import from_stored, to_stored
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routines.elementwise import Function


def _divide(code: Code, x: Value, y: Value) -> Value:
    """Towards zero. Vectors have no integer division, and that of scalars must not trap."""
    if x.dtype.itemsize <= 4:
        return (x.to(np.float64) / y.to(np.float64)).to(np.int64).to(x.dtype)
    if x.dtype.kind == "u":
        return x // code.at_least(y, 1)
    is_safe = y.differs(0) & y.differs(-1)
    return code.select(is_safe, x // code.select(is_safe, y, 1), -x)


def _floor_divide(code: Code, x: Value, y: Value) -> Value:
    quotient = _divide(code, x, y)
    return quotient - (((x < 0) ^ (y < 0)) & (quotient * y).differs(x)).to(x.dtype)


def _power(code: Code, x: Value, y: Value) -> Value:
    """By squaring, for exponents of at least 0."""
    result, base = code.variable(code.constant(1, x.dtype, x.lanes)), code.variable(x)
    bits = code.variable(code.at_least(y, 0))
    with code.forever() as leave_if:
        leave_if(code.reduce(bits.value, operator.or_).equals(0))
        result.value *= code.select((bits.value & 1).differs(0), base.value, 1)
        base.value, bits.value = base.value * base.value, bits.value >> 1
    return result.value


def _left_shift(code: Code, x: Value, count: Value) -> Value:
    """A count outside the type's width gives 0."""
    last = 8 * x.dtype.itemsize - 1
    return code.select((count >= 0) & (count <= last), x << (count & last), 0)


def _to_bfloat16(code: Code, x: Value) -> Value:
    """The nearest float32 whose low 16 bits are zero, halves to even."""
    bits = x.view(np.int32)
    rounded = (bits + 0x7FFF + (bits >> 16 & 1)) & -0x10000
    return code.select(x.differs(x), x, rounded.view(np.float32))


def _to_half(code: Code, x: Value) -> Value:
    if x.dtype == np.float64:  # an inexact value is made odd, so that it is rounded only once
        single = x.to(np.float32)
        size, exact = code.apply("fabs", single.to(np.float64)), code.apply("fabs", x)
        truncated = single.view(np.int32) - (size > exact).to(np.int32)
        x = (truncated | size.differs(exact).to(np.int32)).view(np.float32)
    return to_stored(code, x.to(np.float32), np.float16).view(np.uint16)


def _test(holds: Callable[..., Value]) -> Callable[..., Value]:
    return lambda code, *values: holds(*values).to(np.uint8)


# Most have the name of the numpy function that they equal.
PLAIN_FORMULAS: dict[str, Callable[..., Value]] = {
    "add": lambda code, x, y: x + y,
    "subtract": lambda code, x, y: x - y,
    "multiply": lambda code, x, y: x * y,
    "squared_difference": lambda code, x, y: (x - y) * (x - y),
    "square": lambda code, x: x * x,
    "negative": lambda code, x: -x,
    "abs": lambda code, x: code.select(x < 0, -x, x),
    "sign": lambda code, x: (x > 0).to(x.dtype) - (x < 0).to(x.dtype),
    "power": _power,
    "bitwise_and": lambda code, x, y: x & y,
    "bitwise_xor": lambda code, x, y: x ^ y,
    "left_shift": _left_shift,
    "right_shift": lambda code, x, count: x >> code.clamp(count, 0, 8 * x.dtype.itemsize - 1),
    "from_half": lambda code, x: from_stored(code, x.view(np.float16)),
    "to_half": _to_half,
    "to_bfloat16": _to_bfloat16,
    "divide": _divide,
    "floor_divide": _floor_divide,
    "remainder": lambda code, x, y: x - y * _floor_divide(code, x, y),
    "maximum": Code.maximum,
    "minimum": Code.minimum,
    "where": lambda code, condition, x, y: code.select(condition.differs(0), x, y),
    "equal": _test(Value.equals),
    "not_equal": _test(Value.differs),
    "less": _test(operator.lt),
    "less_equal": _test(operator.le),
    "greater": _test(operator.gt),
    "greater_equal": _test(operator.ge),
    "logical_and": _test(lambda x, y: x.differs(0) & y.differs(0)),
    "logical_or": _test(lambda x, y: (x | y).differs(0)),
    "logical_not": _test(lambda x: x.equals(0)),
}


class PlainFunction(Function):
    """One of PLAIN_FORMULAS, on elements of at most `width` bytes."""

    name: str
    width: int

    @property
    def cost(self) -> int:  # type: ignore[override]
        return 200 if self.name in ("power", "divide", "floor_divide", "remainder") else 2

    def lanes(self, code: Code) -> int:
        return 4 * code.lanes // self.width

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        return lambda *values: PLAIN_FORMULAS[self.name](code, *values)


class Cast(Function):
    """Integers wrap. Floats truncate and saturate, and NaN becomes the highest integer."""

    dtype: str

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        def cast(value: Value) -> Value:
            if self.dtype == "bool":
                return value.differs(0).to(np.uint8)
            if value.dtype == self.dtype:
                return value
            if value.dtype.kind != "f" or np.dtype(self.dtype).kind == "f":
                return value.to(self.dtype)
            limits = np.iinfo(self.dtype)
            truncated = code.at_least(value, limits.min).to(self.dtype)
            return code.select(value < limits.max + 1, truncated, limits.max)

        return cast


class Bucket(Function):
    """How many boundaries a float64 has reached; NaN has reached all.

    Parameters: their count as int64, then the sorted boundaries as float64.
    """

    cost = 400

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        count, boundaries = parameters.of(np.int64).load(), parameters.of(np.float64)

        def search(value: Value) -> Value:
            reached = code.variable(code.constant(0, np.int64, value.lanes))
            span = code.variable(count)
            with code.forever() as leave_if:
                leave_if(span.value.equals(0))
                further = reached.value + ((span.value + 1) >> 1)
                is_below = value < code.gather(boundaries, further)
                reached.value = code.select(is_below, reached.value, further)
                span.value >>= 1
            return reached.value

        return search
