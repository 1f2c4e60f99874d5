"""What the routines of `reduce.py` and `accumulate.py` can make of a run of values."""

from collections.abc import Callable

import numpy as np

from circlet.native.codegen.backends import instruction_set
from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.half import from_stored, to_stored
from circlet.native.codegen.values import Pointer, Value
from circlet.native.memory import pack_rows
from circlet.native.routines.ranking import merit
from circlet.native.routines.rescale import Rescaler, rescale_constants, round_to_int32
from circlet.native.variant import Variant

_HEADER_WORDS = 16  # keeps the vectors after it aligned


class Reducer(Variant):
    """Values are lifted to states, which combine in any order unless `Accumulate` runs it."""

    dtype: str

    @property
    def state_dtype(self) -> np.dtype:
        return np.dtype("float32" if self.dtype == "float16" else self.dtype)

    @property
    def identity(self) -> float:
        return 0

    def lift(self, code: Code, values: Value, positions: Value) -> Value:
        """`positions` are the values' places in their runs, in the states' type."""
        return from_stored(code, values).to(self.state_dtype)

    def combine(self, code: Code, left: Value, right: Value) -> Value:
        return left + right

    def advance(
        self, code: Code, parameters: Pointer, states: Value, values: Value, position: Value
    ) -> Value:
        """One step of a reduction in order."""
        return self.combine(code, states, self.lift(code, values, position.to(self.state_dtype)))

    def prepare(self, code: Code, parameters: Pointer, length: Value) -> Callable[[Value], Value]:
        """Load what is constant, and give the function from final states to results."""
        return lambda states: to_stored(code, states, self.dtype)


class Sum(Reducer):
    """In the values' own type."""


class FloatMean(Reducer):
    def prepare(self, code: Code, parameters: Pointer, length: Value) -> Callable[[Value], Value]:
        return lambda totals: to_stored(code, totals / length.to(totals.dtype), self.dtype)


class IntegerMean(Reducer):
    """Truncates toward zero."""

    @property
    def state_dtype(self) -> np.dtype:
        return np.dtype(f"{np.dtype(self.dtype).kind}8")

    def prepare(self, code: Code, parameters: Pointer, length: Value) -> Callable[[Value], Value]:
        return lambda totals: (totals // length.to(totals.dtype)).to(self.dtype)


class Product(Reducer):
    """In the values' own type."""

    @property
    def identity(self) -> float:
        return 1

    def combine(self, code: Code, left: Value, right: Value) -> Value:
        return left * right


class RescaledSum(Reducer):
    """In 32 bits, then through `rescale_twice`."""

    is_divided: bool = False  # then through `symmetric_mean`

    @property
    def state_dtype(self) -> np.dtype:
        return np.dtype(np.int32)

    @staticmethod
    def parameters(offset: int, multiplier: int, exponent: int, zero_point: int) -> np.ndarray:
        """`offset` is taken from each value, and `zero_point` added to each result."""
        header = np.zeros((1, _HEADER_WORDS), np.int32)
        header[0, :2] = offset, zero_point
        shape = 1, instruction_set().code.lanes
        factors = np.full(shape, multiplier, np.int64), np.full(shape, exponent, np.int64)
        return pack_rows([header, *rescale_constants("general", *factors)])

    def prepare(self, code: Code, parameters: Pointer, length: Value) -> Callable[[Value], Value]:
        header, limits = parameters.of(np.int32), np.iinfo(self.dtype)
        excess, zero_point = header[0] * length.to(np.int32), header[1]
        low, high = (code.constant(limit, np.int32) for limit in (limits.min, limits.max))
        rescale = Rescaler(code, "general", header + _HEADER_WORDS)

        def finish(totals: Value) -> Value:
            starts = range(0, totals.lanes, code.lanes)
            vectors = [rescale(totals.part(start, code.lanes) - excess) for start in starts]
            if self.is_divided:
                vectors = [symmetric_mean(code, vector, length, self.dtype) for vector in vectors]
            return code.narrow(vectors, zero_point, low, high, self.dtype)

        return finish


def symmetric_mean(code: Code, totals: Value, length: Value, dtype: str) -> Value:
    """As int32, with halves away from zero, and without the lowest value of `dtype`."""
    means = round_to_int32(code, totals.to(np.float64) / length.to(np.float64))
    return code.at_least(means, -np.iinfo(dtype).max)


class Extreme(Reducer):
    """NaN wins."""

    is_largest: bool

    @property
    def identity(self) -> float:
        if self.state_dtype.kind == "f":
            return -np.inf if self.is_largest else np.inf
        return np.iinfo(self.dtype).min if self.is_largest else np.iinfo(self.dtype).max

    def combine(self, code: Code, left: Value, right: Value) -> Value:
        return code.maximum(left, right) if self.is_largest else code.minimum(left, right)


class Position(Reducer):
    """Where the first extreme lies. NaN loses.

    A state is a key with the value's merit in its high bits and the inverted position in the low
    ones, so that the largest key is the answer.
    """

    is_largest: bool
    key_bytes: int
    index_dtype: str

    @property
    def state_dtype(self) -> np.dtype:
        return np.dtype(f"i{self.key_bytes}")

    @property
    def identity(self) -> int:
        return np.iinfo(self.state_dtype).min

    @property
    def position_bits(self) -> int:
        return 8 * (self.key_bytes - np.dtype(self.dtype).itemsize)

    def lift(self, code: Code, values: Value, positions: Value) -> Value:
        worth = merit(code, values, self.is_largest).to(self.state_dtype)
        return (worth << self.position_bits) | (positions ^ (1 << self.position_bits) - 1)

    def combine(self, code: Code, left: Value, right: Value) -> Value:
        return code.maximum(left, right)

    def prepare(self, code: Code, parameters: Pointer, length: Value) -> Callable[[Value], Value]:
        return lambda keys: ((keys ^ -1) & (1 << self.position_bits) - 1).to(self.index_dtype)
