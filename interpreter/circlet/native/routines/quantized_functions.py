"""Element-wise functions of quantised values."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.fixed_point import (
    bit_length,
    inverse_square_root,
    logarithm,
    one_over_one_plus,
)
from circlet.native.codegen.values import Pointer, Value, concatenate
from circlet.native.memory import pack_rows
from circlet.native.rounding import multiply_high, shift_away
from circlet.native.routines.elementwise import Formula, Function
from circlet.native.routines.rescale import (
    load_rescalers,
    round_to_int32,
    saturate_16,
    uniform_constants,
)

_HEADER_WORDS = 16


class LookUp(Function):
    """Parameters: a table with an entry for every bit pattern of the operand."""

    dtype: str  # of the entries
    index_bytes: int = 1

    def lanes(self, code: Code) -> int:
        return 4 * code.lanes // np.dtype(self.dtype).itemsize

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        table = parameters.of(self.dtype)
        are_bytes = self.index_bytes == table.dtype.itemsize == 1
        look_up = code.byte_table(table) if are_bytes else partial(code.gather, table)
        return lambda value: look_up(value.view(f"u{self.index_bytes}"))


class Interpolate(Function):
    """An int64, saturated to 16 bits, through a table. Parameters: its 513 entries as int16."""

    cost = 60

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        def interpolate(value: Value) -> Value:
            short = saturate_16(code, value).to(np.int32)
            pair = code.gather_as(np.dtype(np.int32), parameters.of(np.int16), 256 + (short >> 7))
            low, high = pair << 16 >> 16, pair >> 16
            return (low + (((high - low) * (short & 127) + 64) >> 7)).to(np.int64)

        return interpolate


class Quantize(Function):
    """Parameters, 32 bits each: zero point, low, high, and the scale as a float."""

    dtype: str
    quotient_dtype: str = "float32"
    cost = 10

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        zero_point, low, high, scale = (parameters.of(np.int32)[i] for i in range(4))

        def quantize(real: Value) -> Value:
            divisor = scale.view(np.float32).to(self.quotient_dtype)
            steps = round_to_int32(code, real.to(self.quotient_dtype) / divisor)
            return code.narrow([steps], zero_point, low, high, self.dtype)

        return quantize


class Dequantize(Function):
    """Parameters, 32 bits each: the zero point, and the scale as a float."""

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        zero_point, scale = parameters.of(np.int32)[0], parameters.of(np.float32)[1]
        return lambda value: (value.to(np.int32) - zero_point).to(np.float32) * scale


class RescaleTwice(Function):
    """`rounding.rescale_twice` of int64 operands: the value, its multiplier and its exponent."""

    cost = 24

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        def rescale(value: Value, multiplier: Value, exponent: Value) -> Value:
            shifted = (value << code.clamp(exponent, 0, 31)).to(np.int32).to(np.int64)
            return shift_away(multiply_high(shifted, multiplier), code.at_least(-exponent, 0))

        return rescale


class Quotient(Function):
    """The dividend, moved to the top of 32 bits, times the divisor's reciprocal.

    The operands are int64: those two, and the multiplier and exponent of the result's ratio.
    """

    cost = 200

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        def divide(x: Value, y: Value, multiplier: Value, exponent: Value) -> Value:
            dividend, divisor = code.select(y < 0, -x, x), code.select(y < 0, -y, y)
            length = divisor.bit_length()
            reciprocal = one_over_one_plus((divisor << (32 - length)) - 2**31)
            headroom = 31 - (dividend ^ (dividend >> 63)).bit_length()
            quotient = multiply_high(dividend << headroom, reciprocal)
            # The peers leave a shift outside 0 to 31 undefined. Below 0 the result saturates.
            shift = code.clamp(headroom + length - 1 - exponent, 0, 40)
            return shift_away(multiply_high(quotient, multiplier), shift)

        return divide


class FixedPoint(Function):
    """One of the functions of `fixed_point.py` on int64, for a norm's statistic."""

    name: str

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        return _FIXED_POINT[self.name]


_FIXED_POINT: dict[str, Callable[..., Value]] = {
    "bit_length": bit_length,
    "inverse_root_multiplier": lambda x: inverse_square_root(x)[0],
    "inverse_root_exponent": lambda x: inverse_square_root(x)[1],
    "logarithm": logarithm,
    "shift_away": shift_away,
}


class Rescaled(Function):
    """Arithmetic on operands less their zero points, then rescaled to the result.

    "identity" and "multiply" take the operands as they are. "add", "subtract" and
    "squared_difference" first shift each to the left and rescale it to a common scale.
    "prelu" rescales either its first operand or, with the second ratio, the product of both.
    """

    name: str
    dtype: str
    forms: tuple[str, ...]  # of the result's rescaling, then of each operand's
    cost = 30

    def lanes(self, code: Code) -> int:
        return 4 * code.lanes

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        zero_point, low, high, shift, *offsets = (parameters.of(np.int32)[i] for i in range(6))
        rescalers = load_rescalers(code, self.forms, parameters + 4 * _HEADER_WORDS)

        def one_vector(operands: Sequence[Value]) -> Value:
            values = [value.to(np.int32) - offsets[i] for i, value in enumerate(operands)]
            if self.name == "prelu":
                value, slope = values
                return code.select(value < 0, rescalers[1](value * slope), rescalers[0](value))
            if len(rescalers) > 1:
                values = [rescalers[1 + i](value << shift) for i, value in enumerate(values)]
            return rescalers[0](_COMBINE[self.name](*values))

        def compute(*operands: Value) -> Value:
            starts = range(0, operands[0].lanes, code.lanes)
            vectors = [one_vector([x.part(s, code.lanes) for x in operands]) for s in starts]
            if self.dtype == "int32":
                return concatenate(vectors) + zero_point
            return code.narrow(vectors, zero_point, low, high, self.dtype)

        return compute


_COMBINE: dict[str, Callable[..., Value]] = {
    "identity": lambda x: x,
    "add": lambda x, y: x + y,
    "subtract": lambda x, y: x - y,
    "multiply": lambda x, y: x * y,
    "squared_difference": lambda x, y: (x - y) * (x - y),
}


def rescaled(
    name: str,
    dtype: np.dtype,
    limits: tuple[int, int, int],
    zero_points: Sequence[int],
    ratios: Sequence[float],
    shift: int = 0,
) -> Formula:
    """The function and its parameters.

    `limits` is the result's zero point, low and high. `ratios` starts with the result's.
    """
    header = np.zeros((1, _HEADER_WORDS), np.int32)
    header[0, : 4 + len(zero_points)] = *limits, shift, *zero_points
    forms, rows = uniform_constants(ratios, is_first_rectified=limits[1] >= limits[0])
    return Formula(Rescaled(name, dtype.name, forms), pack_rows([header, *rows]))
