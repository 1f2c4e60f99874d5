"""Element-wise functions of values as they are stored. Booleans travel as uint8."""

import operator
from collections.abc import Callable

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routines.elementwise import Function


def _floor_divide(code: Code, x: Value, y: Value) -> Value:
    """Exact for 32 bits. Vectors have no integer division, and this one cannot trap."""
    quotient = code.apply("floor", x.to(np.float64) / y.to(np.float64))
    return quotient.to(np.int64).to(x.dtype)


def _test(holds: Callable[..., Value]) -> Callable[..., Value]:
    return lambda code, *values: holds(*values).to(np.uint8)


# Each has the name of the numpy function that it equals.
PLAIN_FORMULAS: dict[str, Callable[..., Value]] = {
    "add": lambda code, x, y: x + y,
    "subtract": lambda code, x, y: x - y,
    "multiply": lambda code, x, y: x * y,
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

    def lanes(self, code: Code) -> int:
        return 4 * code.lanes // self.width

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        return lambda *values: PLAIN_FORMULAS[self.name](code, *values)


class Cast(Function):
    """Integers wrap. Floats truncate and saturate, and NaN becomes the highest integer."""

    dtype: str

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        def cast(value: Value) -> Value:
            if value.dtype.kind != "f" or np.dtype(self.dtype).kind == "f":
                return value.to(self.dtype)
            limits = np.iinfo(self.dtype)
            truncated = code.at_least(value, limits.min).to(self.dtype)
            return code.select(value < limits.max + 1, truncated, limits.max)

        return cast
