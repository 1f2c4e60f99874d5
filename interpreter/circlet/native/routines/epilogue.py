"""From a tile of sums to stored results: bias, rescaling, activation. Shared by all products."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.memory import pack_rows
from circlet.native.rounding import multiply_high, wide_factors
from circlet.native.routines.elementwise import Function
from circlet.native.routines.rescale import (
    CONSTANT_ROWS,
    Rescaler,
    rescale_constants,
    round_to_int32,
)

# Vectors of 32-bit lanes that a rule's constants take for one vector of channels, bias included.
_ROWS = {"float": 1, "raw": 2, "wide": 6, "real": 3} | {
    form: 1 + rows for form, rows in CONSTANT_ROWS.items()
}


class Epilogue(NamedTuple):
    """The rule is one of:

    - "float": clamp.
    - "raw": store the integer sums as they are.
    - a form of `rescale.py`; "wide" for `rounding.rescale_wide`; or "real", which multiplies in
      float64 and rounds away. All go on to add the zero point and clamp.

    Floats go on through the `function`, if there is one. It takes the result, the residual, and the
    channel's value of each of `channel_operands`.
    """

    rule: str
    dtype: str
    has_residual: bool = False  # a tensor like the output
    function: Function | None = None
    channel_operands: int = 0
    clamps: bool = True  # floats need not

    @property
    def bias_dtype(self) -> str:
        return {"float": "float32", "raw": "int64", "wide": "int64"}.get(self.rule, "int32")

    @property
    def cost(self) -> int:
        """Rough instructions for each vector."""
        return (3 if self.rule == "float" else 7) + (self.function.cost if self.function else 0)

    def constant_bytes(self, lanes: int) -> int:
        return (_ROWS[self.rule] + self.channel_operands) * lanes * 4


def pack_constants(
    epilogue: Epilogue, channels: np.ndarray, bias: np.ndarray, factors: tuple[np.ndarray, ...]
) -> np.ndarray:
    """The constants for `channels` [vectors, lanes].

    `factors` is (multiplier, exponent) by channel; (ratio,) for "real"; and for "float" the
    operands by channel.
    """
    rows = [factor[channels] for factor in factors]
    if epilogue.rule == "wide":
        rows = list(wide_factors(*rows))
    elif epilogue.rule in CONSTANT_ROWS:
        rows = rescale_constants(epilogue.rule, *rows)
    return pack_rows([bias[channels].astype(epilogue.bias_dtype), *rows])


def pack_limits(limits: np.ndarray, parameters: np.ndarray | None) -> np.ndarray:
    """The limits of a float epilogue, and then the parameters of its function."""
    rest = b"" if parameters is None else parameters.tobytes()
    return np.frombuffer(limits.tobytes() + rest, np.uint8)


class EpilogueWriter:
    """`limits` holds low and high as float32, or zero point, low and high as int32."""

    def __init__(self, code: Code, epilogue: Epilogue, limits: Pointer) -> None:
        self.code = code
        self.epilogue = epilogue
        self.limits = limits.of(np.float32 if epilogue.rule == "float" else np.int32)

    def of_block(self, constants: Pointer, block: Value, columns: int) -> Pointer:
        """The constants of one block, which is so many vectors of channels."""
        return constants + block * (columns * self.epilogue.constant_bytes(self.code.lanes))

    def biases(self, constants: Pointer, columns: int, dtype: str) -> list[Value]:
        """What the sums of each column begin with. A bias of 64 bits is left to `store`."""
        lanes, bias_dtype = self.code.lanes, self.epilogue.bias_dtype
        if bias_dtype == "int64":
            return [self.code.constant(0, dtype, lanes) for _ in range(columns)]
        places = (self._column(constants, column) for column in range(columns))
        return [place.of(bias_dtype).load(lanes).to(dtype) for place in places]

    def store(
        self,
        sums: list[list[Value]],
        constants: Pointer,
        targets: list[Pointer],
        count: Value | None,
        residual_distance: Value,
    ) -> None:
        """Complete `sums[row][column]`; store `count` channels of each row at its target."""
        columns = []
        for column, values in enumerate(zip(*sums, strict=True)):
            rule = self._rule(self._column(constants, column))
            columns.append([self.code.scheduling_barrier(rule(value)) for value in values])
        rows = [list(row) for row in zip(*columns, strict=True)]
        if self.epilogue.rule in ("float", "raw"):
            pieces = self._plain(rows, constants, [t + residual_distance for t in targets], count)
        else:
            pieces = self._narrowed(rows)
        for row, start, piece in pieces:
            left = None if count is None else count - start
            self.code.store(targets[row].of(self.epilogue.dtype) + start, piece, left)

    def _column(self, constants: Pointer, column: int) -> Pointer:
        return constants + column * self.epilogue.constant_bytes(self.code.lanes)

    def _rule(self, constants: Pointer) -> Callable[[Value], Value]:
        code, lanes, rule = self.code, self.code.lanes, self.epilogue.rule
        if rule == "float":
            return lambda value: value
        if rule == "real":
            ratio = (constants + 4 * lanes).of(np.float64).load(lanes)
            return lambda value: round_to_int32(code, value.to(np.float64) * ratio)
        if rule in CONSTANT_ROWS:
            rescaler = Rescaler(code, rule, constants + 4 * lanes)
            return lambda value: rescaler(value.to(np.int32))
        longs = constants.of(np.int64)
        bias = longs.load(lanes)
        if rule == "raw":
            return lambda value: (value.to(np.int64) + bias).to(self.epilogue.dtype)
        multiplier, bits = (longs + lanes).load(lanes), (longs + 2 * lanes).load(lanes)

        def wide(value: Value) -> Value:
            scaled = multiply_high(value.to(np.int64) + bias, multiplier, bits)
            return code.clamp(scaled, -(2**31), 2**31 - 1).to(np.int32)

        return wide

    def _function(self) -> Callable[..., Value]:
        function, parameters = self.epilogue.function, (self.limits + 2).of(np.uint8)
        return function.prepare(self.code, parameters) if function else lambda value: value

    def _plain(
        self,
        rows: list[list[Value]],
        constants: Pointer,
        residuals: list[Pointer],
        count: Value | None,
    ) -> Iterator[tuple[int, int, Value]]:
        code, lanes, epilogue = self.code, self.code.lanes, self.epilogue
        function = self._function()
        limits = [self.limits[i] for i in range(2 * (epilogue.rule == "float" and epilogue.clamps))]
        for row, values in enumerate(rows):
            for column, value in enumerate(values):
                start, operands = column * lanes, [code.clamp(value, *limits) if limits else value]
                if epilogue.has_residual:
                    left = None if count is None else count - start
                    operands.append(code.load(residuals[row].of(np.float32) + start, lanes, left))
                own = self._column(constants, column).of(np.float32) + lanes
                operands += [
                    (own + i * lanes).load(lanes) for i in range(epilogue.channel_operands)
                ]
                yield row, start, function(*operands)

    def _narrowed(self, rows: list[list[Value]]) -> Iterator[tuple[int, int, Value]]:
        """Narrowing is cheapest on four vectors at once, so short rows share it."""
        lanes = self.code.lanes
        zero_point, low, high = (self.limits[i] for i in range(3))
        column = 0
        while remaining := len(rows[0]) - column:
            width = next(size for size in (4, 2, 1) if size <= remaining)
            for first in range(0, len(rows), 4 // width):
                group = rows[first : first + 4 // width]
                vectors = [value for row in group for value in row[column : column + width]]
                vectors += vectors[-1:] * (len(vectors) == 3)
                narrow = self.code.narrow(vectors, zero_point, low, high, self.epilogue.dtype)
                for row in range(len(group)):
                    piece = narrow.part(row * width * lanes, width * lanes)
                    yield first + row, column * lanes, piece
            column += width
