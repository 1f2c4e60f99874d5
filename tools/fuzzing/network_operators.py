"""Single operators with random weights and quantisation, of which networks are made."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from circlet.model import Shape
from model_builder import SubgraphBuilder

TYPES = ("float32", "int8", "int16", "uint8")
_ARITHMETIC = {"ADD": "AddOptions", "SUB": "SubOptions", "MUL": "MulOptions", "DIV": "DivOptions"}


class Value(NamedTuple):
    index: int
    shape: Shape
    type: str
    grid: dict[str, Any]  # its scale and zero point

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class NetworkOperators:
    """Adds one operator at a time. Real values stay near 1, so that integers seldom saturate."""

    def __init__(self, rng: np.random.Generator, graph: SubgraphBuilder, type: str) -> None:
        self.rng, self.graph, self.type = rng, graph, type
        self.values: list[Value] = []

    def pick(self, *choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]

    def maybe(self, chance: float = 0.5) -> bool:
        return self.rng.random() < chance

    def grid(self, type: str) -> dict[str, Any]:
        if type not in TYPES[1:]:
            return {}
        zero = 0 if type == "int16" else self.rng.integers(-40, 40) + 128 * (type == "uint8")
        return {
            "scale": self.rng.uniform(4, 12) / 256 ** np.dtype(type).itemsize,
            "zero_point": zero,
        }

    def input(self, shape: Shape, like: Value | None = None) -> Value:
        type, grid = like[2:] if like else (self.type, self.grid(self.type))
        return Value(self.graph.input(shape, type, **grid), shape, type, grid)

    def constant(self, shape: Shape, type: str, real: Any = None) -> Value:
        values, grid = self.rng.normal(size=shape) if real is None else real, self.grid(type)
        if grid:
            bounds = np.iinfo(type)
            values = np.clip(values / grid["scale"] + grid["zero_point"], bounds.min, bounds.max)
        return Value(self.graph.constant(np.array(values).astype(type), **grid), shape, type, grid)

    def add(
        self,
        name: str,
        inputs: Sequence[Any],
        shape: Sequence[int],
        table: str | None = None,
        /,
        *,
        type: str | None = None,
        grid: dict | None = None,
        **fields: Any,
    ) -> Value:
        indices = list(map(self._index_of, inputs))
        type = type or inputs[0].type
        grid = self.grid(type) if grid is None else grid
        result = Value(self.graph.tensor(shape, type, **grid), tuple(map(int, shape)), type, grid)
        self.graph.operator(name, indices, [result.index], table, **fields)
        self.values.append(result)
        return result

    def _index_of(self, operand: Value | np.ndarray | int | None) -> int | None:
        if isinstance(operand, np.ndarray):
            return self.graph.constant(operand)
        return operand.index if isinstance(operand, Value) else operand

    def move(self, name: str, x: Value, shape: Sequence[int], *vectors: Any) -> Value:
        inputs = [x, *(np.array(each, np.int32) for each in vectors)]
        return self.add(name, inputs, shape, grid=self.kept_grid(x))

    def kept_grid(self, x: Value) -> dict[str, Any]:
        """Nearly always: a pass that looks past a move must not take it for granted."""
        return x.grid if self.graph.index or self.maybe(0.93) else self.grid(x.type)

    def reshape(self, x: Value, *shape: int) -> Value:
        return x if x.shape == shape else self.move("RESHAPE", x, shape, shape)

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        return self.move("TRANSPOSE", x, [x.shape[axis] for axis in order], order)

    def combine(self, name: str, x: Value, y: Value | float, activation: str = "NONE") -> Value:
        y = y if isinstance(y, Value) else self.constant((), x.type, y)
        shape, table = np.broadcast_shapes(x.shape, y.shape), _ARITHMETIC.get(name)
        fields = {"fused_activation_function": activation} if table else {}
        if name in ("ADD", "SUB"):
            fields["pot_scale_int16"] = False
        return self.add(name, [x, y], shape, table, **fields)

    def concatenate(self, pieces: Sequence[Value], axis: int) -> Value:
        shape = list(pieces[0].shape)
        shape[axis] = sum(x.shape[axis] for x in pieces)
        options = {"grid": pieces[0].grid, "axis": axis}
        return self.add("CONCATENATION", pieces, shape, "ConcatenationOptions", **options)

    def average(self, x: Value, axes: Sequence[int]) -> Value:
        shape, keeps = [1 if i in axes else n for i, n in enumerate(x.shape)], self.maybe(0.7)
        own = shape if keeps else np.delete(shape, axes)
        mean = self.add("MEAN", [x, np.int32(axes)], own, "ReducerOptions", keep_dims=keeps)
        return self.reshape(mean, *shape)

    def activation(self) -> str:
        return self.pick("NONE", "NONE", "NONE", "RELU", "RELU6")

    def weights(self, x: Value, shape: Shape, axis: int = 0, may_be_hybrid: bool = False) -> list:
        """With a bias."""
        channels = shape[axis]
        size = math.sqrt(channels / math.prod(shape))
        if x.type == "float32" and not (may_be_hybrid and self.maybe(0.2)):
            real = self.rng.normal(0, size, shape), self.rng.normal(size=channels)
            return [each.astype(np.float32) for each in real]
        is_unsigned, stored = x.type == "uint8", self.rng.integers(-127, 128, shape)
        count = 1 if is_unsigned or self.maybe() else channels
        scales = size / 64 * self.rng.uniform(0.5, 1, count)
        weights = self.graph.constant(
            stored + 128 * is_unsigned,
            "uint8" if is_unsigned else "int8",
            scale=scales,
            zero_point=128 * is_unsigned,
            axis=axis,
        )
        bias = self.rng.normal(size=channels)
        if x.type == "float32":
            return [weights, bias.astype(np.float32)]
        scales, type = scales * x.grid["scale"], "int64" if x.type == "int16" else "int32"
        return [weights, self.graph.constant(bias / scales, type, scale=scales)]
