"""Random networks of the patterns that the passes rewrite, and of their near misses."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from circlet.model import Shape
from fuzzing.network_operators import NetworkOperators, Value
from model_builder import ModelBuilder, SubgraphBuilder

_LENGTHS = (1, 1, 2, 3, 4, 5, 8, 9, 16, 17, 24, 33, 64)
_MOST_VALUES = 20_000
_CURVES = ("TANH", "LOGISTIC", "RELU", "RELU6", "ABS", "GELU", "HARD_SWISH")
_FLOAT_CURVES = ("NEG", "SQUARE", "SIN", "FLOOR", "ELU")


def random_network(seed: int, type: str) -> bytes:
    rng, model = np.random.default_rng(seed), ModelBuilder()
    block = _Block(rng, model, model, type)
    block.values.append(block.input(block.fresh_shape()))
    block.grow(rng.integers(2, 9))
    kept = [x for x in block.values[1:-1] if rng.random() < 0.15]
    model.outputs(*dict.fromkeys(x.index for x in [block.values[-1], *kept]))
    return model.build()


class _Block(NetworkOperators):
    """One subgraph. Each step adds a pattern on a value, and gives its result."""

    def __init__(self, rng: Any, model: ModelBuilder, graph: SubgraphBuilder, type: str) -> None:
        super().__init__(rng, graph, type)
        self.model = model

    def grow(self, count: int) -> Value:
        steps = [self.curve, self.curve, self.pair, self.pair, self.pair, self.gate, self.detour]
        steps += [self.mean, self.norm, self.dense, self.dense, self.convolve, self.convolve]
        steps += [self.pool, self.view, self.view, self.pieces, self.product, self.attention]
        steps += [self.select, self.cast, self.remember, self.update]
        steps += [self.loop, self.call] * (self.graph.index < 3)
        x = self.values[-1]
        for _ in range(count):
            others = [y for y in self.values if y.type == self.type and len(y.shape) > 1]
            x = self.pick(*others) if self.maybe(0.15) else x
            x = self.pick(*steps)(x if x.size <= _MOST_VALUES else self.corner(x))
        self.values.append(x)
        return x

    def fresh_shape(self) -> Shape:
        if self.maybe(0.2):  # an image that Winograd's method pays on
            return 1, *self.rng.integers(10, 18, 2).tolist(), self.pick(24, 32, 33, 64)
        while (
            math.prod(shape := [self.pick(*_LENGTHS) for _ in range(self.pick(2, 3, 4, 4))]) > 6000
        ):
            pass
        return tuple(shape)

    def source(self, shape: Shape, type: str) -> Value:
        """An earlier value, an input or a constant."""
        earlier = [y for y in self.values if (y.size, y.type) == (math.prod(shape), type)]
        if earlier and self.maybe(0.7):
            return self.reshape(self.pick(*earlier), *shape)
        if self.graph is self.model and type == self.type and self.maybe(0.7):
            return self.input(shape)
        return self.constant(shape, type)

    def curve(self, x: Value) -> Value:
        names = _CURVES + _FLOAT_CURVES if x.type == "float32" else _CURVES
        return self.add(self.pick(*names[: 4 if x.type == "uint8" else None]), [x], x.shape)

    def pair(self, x: Value) -> Value:
        partly = tuple(self.pick(1, n) for n in x.shape)[self.rng.integers(len(x.shape)) :]
        shape = self.pick((), x.shape[-1:], x.shape, x.shape, partly)
        is_constant = shape != x.shape and self.maybe(0.8)
        other = (self.constant if is_constant else self.source)(shape, x.type)
        names = ["ADD", "ADD", "SUB", "MUL", "MUL"]
        names += ["MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE"] * (x.type == "float32")
        return self.combine(
            self.pick(*names), *self.pick((x, other), (other, x)), self.activation()
        )

    def gate(self, x: Value) -> Value:
        inner = self.combine("ADD", x, self.rng.normal()) if self.maybe() else x
        return self.combine("MUL", x, self.curve(inner))

    def detour(self, x: Value) -> Value:
        """Through another type."""
        there, back = ("DEQUANTIZE", "QUANTIZE") if x.grid else ("QUANTIZE", "DEQUANTIZE")
        y = self.add(there, [x], x.shape, type="float32" if x.grid else self.pick("int8", "int16"))
        for _ in range(self.rng.integers(3)):
            y = self.pick(self.curve, self.pair, self.gate, self.dense)(y)
        return self.add(back, [y], y.shape, type=x.type)

    def cast(self, x: Value) -> Value:
        if x.grid:
            return self.detour(x)
        y = self.add("CAST", [x], x.shape, type=self.pick("float16", "int32", "int64"))
        return self.add("CAST", [self.pair(y) if self.maybe() else y], x.shape, type=x.type)

    def select(self, x: Value) -> Value:
        other = self.like(self.source(self.pick(x.shape, x.shape[-1:], (1,)), x.type), x.grid)
        is_less = self.add("LESS", [x, other], x.shape, type="bool")
        inputs = [is_less, self.like(self.curve(x), x.grid), other]
        return self.add("SELECT_V2", inputs, x.shape, type=x.type, grid=x.grid)

    def update(self, x: Value) -> Value:
        """Writes a part over another place."""
        shape = [self.pick(n, -(-n // 2)) for n in x.shape]
        part = self.like(self.move("SLICE", x, shape, np.subtract(x.shape, shape), shape), x.grid)
        inputs = [x, part, self.rng.integers(2, size=len(shape), dtype=np.int32)]
        return self.add("DYNAMIC_UPDATE_SLICE", inputs, x.shape, grid=x.grid)

    def remember(self, x: Value) -> Value:
        """Reads a variable, and overwrites it while what was read is still needed."""
        first, name = self.child([]), {"shared_name": f"{self.graph.index}:{len(self.values)}"}
        start, handle = (
            block.add("VAR_HANDLE", [], (), "VarHandleOptions", type="resource", **name)
            for block in (first, self)
        )
        values = first.graph.constant(self.rng.integers(-2, 3, x.shape), x.type, **x.grid)
        first.graph.operator("ASSIGN_VARIABLE", [start.index, values], [])
        self.graph.operator("CALL_ONCE", [], [], "CallOnceOptions", init_subgraph_index=first.graph)
        old = self.add("READ_VARIABLE", [handle], x.shape, type=x.type, grid=x.grid)
        result = self.pick(self.view, self.scaled, self.gate, self.dense, self.padded_image)(old)
        new = self.pick(x, self.like(self.combine("ADD", old, x), x.grid), self.update(old))
        self.graph.operator("ASSIGN_VARIABLE", [handle.index, new.index], [])
        return result

    def last_axes(self, x: Value) -> list[int]:
        axes = list(range(len(x.shape)))[-self.pick(1, 1, 2, 3) :]
        return axes if self.maybe(0.8) else axes[:1]

    def mean(self, x: Value) -> Value:
        mean = self.average(x, self.last_axes(x))
        return (
            self.combine(self.pick("SUB", "MUL"), x, self.curve(mean)) if self.maybe(0.8) else mean
        )

    def norm(self, x: Value) -> Value:
        axes = self.last_axes(x)
        centred = self.combine("SUB", x, self.average(x, axes)) if self.maybe(0.7) else x
        variance = self.combine(
            "ADD", self.average(self.combine("MUL", centred, centred), axes), 0.2
        )
        return self.pair(
            self.combine("MUL", centred, self.add("RSQRT", [variance], variance.shape))
        )

    def dense(self, x: Value) -> Value:
        channels = self.pick(x.shape[-1], self.pick(*_LENGTHS))
        weights, bias = self.weights(x, (channels, x.shape[-1]), may_be_hybrid=True)
        return self.add(
            *("FULLY_CONNECTED", [x, weights, self.pick(bias, None)], (*x.shape[:-1], channels)),
            "FullyConnectedOptions",
            keep_num_dims=True,
            fused_activation_function=self.activation(),
        )

    def padded_image(self, x: Value, filler: Any = None) -> Value:
        x = self.reshape(x, math.prod(x.shape[:-3]), *(1, 1, *x.shape)[-3:])
        if self.maybe(0.4):
            return x
        margins = np.int32([[0, 0], *self.rng.integers(0, 3, (2, 2)), [0, self.maybe(0.1)]])
        inputs = [x, margins] + ([] if filler is None else [self.graph.constant(filler, **x.grid)])
        name = "PAD" if filler is None else "PADV2"
        return self.add(name, inputs, x.shape + margins.sum(1), grid=self.kept_grid(x))

    def window(self, x: Value, dilation: int = 1) -> tuple[Shape, Shape, dict[str, Any]]:
        """Its taps, the result's shape without channels, and the options."""
        taps = self.pick((1, 1), (3, 3), (3, 3), (3, 3), (2, 2), (1, 3), (5, 5), (3, 2))
        strides = self.pick((1, 1), (1, 1), (1, 1), (2, 2), (1, 2))
        inner = np.subtract(x.shape[1:3], (np.array(taps) - 1) * dilation)
        is_valid = inner.min() > 0 and self.maybe()
        shape = x.shape[0], *-(-np.array(inner if is_valid else x.shape[1:3]) // strides)
        fields = {"padding": "VALID" if is_valid else "SAME", "stride_h": strides[0]}
        fields |= {"stride_w": strides[1], "fused_activation_function": self.activation()}
        return taps, shape, fields

    def convolve(self, x: Value) -> Value:
        x, dilation = self.padded_image(x), self.pick(1, 1, 1, 2)
        (taps, shape, fields), depth = self.window(x, dilation), x.shape[3]
        fields |= {"dilation_h_factor": dilation, "dilation_w_factor": dilation}
        if self.maybe(0.6):
            channels = self.pick(depth, self.pick(*_LENGTHS))
            inputs = [x, *self.weights(x, (channels, *taps, depth), may_be_hybrid=True)]
            return self.add("CONV_2D", inputs, (*shape, channels), "Conv2DOptions", **fields)
        fields["depth_multiplier"] = multiplier = self.pick(1, 1, 1, 2)
        inputs = [x, *self.weights(x, (1, *taps, depth * multiplier), 3)]
        shape = *shape, depth * multiplier
        return self.add("DEPTHWISE_CONV_2D", inputs, shape, "DepthwiseConv2DOptions", **fields)

    def pool(self, x: Value) -> Value:
        lowest = np.array(np.iinfo(x.type).min if x.grid else -np.inf, x.type)
        is_max = self.maybe(0.7)
        x = self.padded_image(x, lowest if is_max and self.maybe(0.7) else None)
        taps, shape, fields = self.window(x)
        fields |= {"filter_height": taps[0], "filter_width": taps[1], "grid": x.grid}
        if is_max and not x.grid:
            fields["fused_activation_function"] = "RELU6"  # a window may hold only the filler
        name = "MAX_POOL_2D" if is_max else "AVERAGE_POOL_2D"
        return self.add(name, [x], (*shape, x.shape[3]), "Pool2DOptions", **fields)

    def corner(self, x: Value) -> Value:
        shape = [min(n, 9) for n in x.shape]
        return self.move("SLICE", x, shape, [0] * len(shape), shape)

    def view(self, x: Value) -> Value:
        if self.maybe(0.4):
            return self.transpose(x, self.rng.permutation(len(x.shape)))
        if self.maybe():
            return self.reshape(x, *self.pick(x.shape[::-1], (x.size // x.shape[-1], x.shape[-1])))
        begin = [self.pick(0, 0, n // 2) for n in x.shape]
        shape = [self.pick(n - b, n - b, 1) for n, b in zip(x.shape, begin, strict=True)]
        return self.move("SLICE", x, shape, begin, shape)

    def pieces(self, x: Value) -> Value:
        """Splits it, works on a piece, and joins some again."""
        axis = self.pick(0, int(np.argmax(np.array(x.shape) > 1)), len(x.shape) - 1)
        sizes = [n for n in (x.shape[axis] // 2, (x.shape[axis] + 1) // 2) if n]
        shapes = [(*x.shape[:axis], n, *x.shape[axis + 1 :]) for n in sizes]
        parts = [Value(self.graph.tensor(s, x.type, **x.grid), s, *x[2:]) for s in shapes]
        inputs = [x.index, self.graph.constant(sizes), self.graph.constant(axis)]
        outputs = [part.index for part in parts]
        self.graph.operator("SPLIT_V", inputs, outputs, "SplitVOptions", num_splits=len(sizes))
        self.values += parts
        changed = self.like(self.curve(self.pick(*parts)), x.grid)
        return self.concatenate(
            [self.pick(*parts, changed, x) for _ in range(self.pick(2, 3))], axis
        )

    def like(self, x: Value, grid: dict[str, Any]) -> Value:
        return x if x.grid == grid else self.add("QUANTIZE", [x], x.shape, grid=grid)

    def viewed(self, shape: Shape, type: str, depth: int = 3) -> Value:
        """A value of that shape, made by moving and scaling another."""
        if not depth or self.maybe(0.2):
            return self.source(shape, type)
        kind, axis = self.rng.integers(5), self.rng.integers(len(shape))
        before, length, after = shape[:axis], shape[axis], shape[axis + 1 :]
        if kind == 0:
            order = self.rng.permutation(len(shape))
            x = self.viewed(tuple(shape[i] for i in order), type, depth - 1)
            return self.transpose(x, np.argsort(order))
        if kind == 1:
            x, begin = self.viewed((*before, length + 2, *after), type, depth - 1), [0] * len(shape)
            begin[axis] = self.rng.integers(3)
            return self.move("SLICE", x, shape, begin, shape)
        if kind == 2 and len(shape) < 5:  # as heads are repeated
            count = self.pick(*(n for n in (1, 2, 3, length) if length % n == 0))
            x = self.viewed((*before, length // count, 1, *after), type, depth - 1)
            wide = *before, length // count, count, *after
            return self.reshape(self.move("BROADCAST_TO", x, wide, wide), *shape)
        if kind == 3:
            return self.scaled(self.viewed(shape, type, depth - 1))
        return self.reshape(self.viewed(shape[::-1], type, depth - 1), *shape)

    def scaled(self, x: Value) -> Value:
        name = "MUL" if x.grid else self.pick("MUL", "DIV")
        return self.combine(name, x, self.pick(0.3, -0.5, 2.0), self.pick(*["NONE"] * 7, "RELU"))

    def multiply(self, x: Value, columns: int) -> Value:
        *batch, rows, depth = x.shape
        flips = self.maybe(0.15), self.maybe()
        if flips[0]:
            x = self.transpose(x, [*range(len(batch)), len(batch) + 1, len(batch)])
        own = [self.pick(n, n, n, 1) for n in batch][self.pick(0, 0, 0, 1) :]
        y = self.viewed((*own, *((columns, depth) if flips[1] else (depth, columns))), x.type)
        fields = {"adjoint_lhs": flips[0], "adjoint_rhs": flips[1], "grid": self.grid(x.type)}
        if x.grid:
            fields["grid"]["scale"] *= math.sqrt(depth)
        return self.add(
            "BATCH_MATMUL", [x, y], (*batch, rows, columns), "BatchMatMulOptions", **fields
        )

    def product(self, x: Value) -> Value:
        if x.type == "uint8" or x.size > 4000:
            return self.dense(x)
        x = self.pick(self.view, self.scaled, self.curve)(x)
        return self.multiply(x, self.pick(*_LENGTHS[:-1]))

    def attention(self, x: Value) -> Value:
        if x.type == "uint8" or x.size > 4000:
            return self.dense(x)
        scores = self.multiply(self.view(x) if self.maybe() else x, self.pick(*_LENGTHS[:-1]))
        for step in self.rng.permutation([self.scaled, self.masked])[: self.rng.integers(3)]:
            scores = step(scores)
        usual = {"int8": (2**-8, -128), "int16": (2**-15, 0)}.get(x.type, ())
        grid = dict(zip(("scale", "zero_point"), usual, strict=False))
        fields = {"beta": self.pick(*[1.0] * 7, 0.5), "grid": grid}
        shares = self.add("SOFTMAX", [scores], scores.shape, "SoftmaxOptions", **fields)
        result = self.multiply(shares, self.pick(*_LENGTHS[:-1]))
        return self.view(result) if self.maybe() else result

    def masked(self, x: Value) -> Value:
        shape = self.pick(x.shape[-1:], x.shape[-2:], x.shape, (x.shape[-2], 1))
        if self.maybe():
            return self.combine("ADD", self.viewed(shape, x.type, 1), x)
        hidden = np.where(self.rng.random(shape) < 0.3, self.pick(-1e9, -np.inf, -20), 0)
        return self.combine("ADD", x, self.constant(shape, x.type, hidden))

    def child(self, like: Sequence[Value]) -> "_Block":
        block = _Block(self.rng, self.model, self.model.subgraph(), self.type)
        block.values += [block.input(x.shape, x) for x in like]
        return block

    def fitted(self, x: Value, like: Value) -> Value:
        """Its values, repeated or cut to suit another tensor."""
        if x.size != like.size:
            flat, copies = self.reshape(x, x.size), -(-like.size // x.size)
            flat = self.move("TILE", flat, [x.size * copies], [copies]) if copies > 1 else flat
            x = self.move("SLICE", flat, [like.size], [0], [like.size])
        return self.like(self.reshape(x, *like.shape), like.grid)

    def results(
        self, name: str, given: Sequence[Value], like: Sequence[Value], table: str, /, **fields: Any
    ) -> list[Value]:
        results = [x._replace(index=self.graph.tensor(x.shape, x.type, **x.grid)) for x in like]
        inputs, outputs = ([x.index for x in each] for each in (given, results))
        self.graph.operator(name, inputs, outputs, table, **fields)
        self.values += results
        return results

    def call(self, x: Value) -> Value:
        """A branch or a composite."""
        arms = [self.child([x]) for _ in range(self.pick(1, 2))]
        for arm in arms:
            arm.graph.outputs(arm.fitted(arm.grow(self.rng.integers(3)), x).index)
        if len(arms) == 1:
            fields = {"name": "block", "decomposition_subgraph_index": arms[0].graph}
            return self.results(
                "STABLEHLO_COMPOSITE", [x], [x], "StableHLOCompositeOptions", **fields
            )[0]
        first = self.move("SLICE", self.reshape(x, x.size), [1], [0], [1])
        zero = self.graph.constant(np.array(x.grid.get("zero_point", 0), x.type), **x.grid)
        is_low = self.add("LESS", [first, zero], [1], type="bool")
        self.values.remove(first)
        fields = {"then_subgraph_index": arms[0].graph, "else_subgraph_index": arms[1].graph}
        return self.results("IF", [is_low, x], [x], "IfOptions", **fields)[0]

    def loop(self, x: Value) -> Value:
        """It carries a value, passes one on unchanged, and sets an item of a list in each turn."""
        turns, counter = self.pick(0, 1, 2, 3, 3), self.constant((), "int32", 0)
        given = [counter, x, self.source(x.shape, x.type), self.constant((3, x.shape[-1]), x.type)]
        condition, body = self.child(given), self.child(given)
        test = condition.add(
            "LESS", [condition.values[0], np.array(turns, np.int32)], (), type="bool"
        )
        condition.graph.outputs(test.index)
        turn, carried, passed, items = body.values
        body.values = [carried, passed]
        invariant = body.fitted(body.grow(self.rng.integers(3)), x)
        body.combine("ADD", carried, invariant)
        result = body.fitted(body.grow(self.rng.integers(3)), x)
        item = body.fitted(result, items._replace(shape=(1, x.shape[-1])))
        following = body.combine("ADD", turn, 1)
        outputs = following, self.pick(result, result, result, invariant), passed
        body.graph.outputs(
            *(y.index for y in (*outputs, body.set_item(items, turn, following, item)))
        )
        fields = {"cond_subgraph_index": condition.graph, "body_subgraph_index": body.graph}
        _, last, _, filled = self.results("WHILE", given, given, "WhileOptions", **fields)
        return self.pick(last, last, filled)

    def set_item(self, items: Value, index: Value, following: Value, item: Value) -> Value:
        """As the converter writes it."""

        def vector(first: Value, rest: int) -> Value:
            return self.concatenate(
                [self.reshape(first, 1), self.constant((1,), "int32", [rest])], 0
            )

        bounds = [np.int32([0, 0]), vector(index, -1)], [vector(following, 0), np.int32([-1, -1])]
        head, tail = (
            self.add("SLICE", [items, *each], item.shape, grid=item.grid) for each in bounds
        )
        return self.concatenate([head, item, tail], 0)
