"""Random models of one operator, over the types, ranks, options and operands that matter to a
runtime's verdict. They know nothing of what any runtime takes.
"""

import numpy as np

import circlet
from comparison import Constant, Input, Output, feed, random_values, single_operator
from recurrent_models import OPTIONS, SEQUENCE, float_inputs, integer_inputs

TYPES = ["float32"] * 3 + ["int8"] * 5 + ["int16"] * 3 + ["int32"] * 2
TYPES += ["uint8", "int64", "bool", "float16"]
ACTIVATIONS = ["NONE"] * 4 + ["RELU", "RELU6", "TANH"]
USUAL_OUTPUTS = {
    "int8": [(1 / 256, -128), (1 / 128, 0), (1 / 16, 127)],
    "int16": [(2**-15, 0), (2**-16, -32768)],
}


class Draw:
    def __init__(self, rng):
        self.rng = rng
        self.type = self.pick(TYPES)
        self.shape = self.sizes(self.pick([0, 1, 2, 2, 3, 3, 4, 4, 4, 5, 6, 7]))
        self.usual = self.fresh_grid(self.type)
        self.index_type = "int64" if self.chance(0.12) else "int32"
        self.shares_grid = self.chance(0.6)

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def chance(self, probability):
        return bool(self.rng.random() < probability)

    def sizes(self, count, most=3):
        return self.rng.integers(1, most + 1, count).tolist()

    def axis(self):
        return int(self.rng.integers(-len(self.shape), max(len(self.shape), 1)))

    def fresh_grid(self, type):
        if type not in ("int8", "uint8", "int16") or self.chance(0.04):
            return {}
        exponent = self.rng.uniform(-7, -2) + self.pick([0] * 10 + [-17, 6]) - 8 * (type == "int16")
        is_symmetric = self.chance(0.85 if type == "int16" else 0.3)
        return {"scale": 2**exponent, "zero_point": 0 if is_symmetric else self.pick([3, 100])}

    def grid(self, type):
        return self.usual if type == self.type and self.shares_grid else self.fresh_grid(type)

    def input(self, shape=None, type=None, is_positive=False):
        type = type or self.type
        values = random_values(self.rng, self.shape if shape is None else shape, type)
        if is_positive:  # beyond the zero point, so that no run fails on its data
            values = np.asarray(np.clip(values.astype(float), 101, 127), type)
        return Input(values, **self.grid(type))

    def output(self, type=None):
        return Output([], type or self.type, **self.grid(type or self.type))

    def numbers(self, values):
        """Axes, sizes or indices: mostly an int32 constant."""
        values = np.asarray(values, self.index_type)
        return (Input if self.chance(0.12) else Constant)(values)

    def activation(self):
        return {"fused_activation_function": self.pick(ACTIVATIONS)}

    def window(self):
        strides = dict(zip(("stride_h", "stride_w"), self.sizes(2), strict=True))
        return strides | {"padding": self.pick(["SAME", "VALID"])} | self.activation()

    def layer(self, source, shape, axis=0):
        """Its weights and bias."""
        usual = "int8" if self.type == "int16" else self.type
        type = self.pick([usual] * 5 + ["int8", "int4", self.type])
        values = random_values(self.rng, shape, "int8" if type == "int4" else type)
        count = shape[axis]
        if self.type == "float32":
            bias = Constant(random_values(self.rng, [count], "float32"))
        if type not in ("int4", "int8", "uint8", "int16"):
            return [Constant(values), bias if self.type == "float32" else None]
        scales = self.rng.uniform(0.001, 0.01, count if self.chance(0.5) else 1)
        details = {"scale": scales, "axis": axis, "zero_point": self.pick([0] * 4 + [2])}
        weights = Constant(values >> 4 if type == "int4" else values, type, **details)
        if self.type != "float32":
            scales = scales * source.details.get("scale", 1) * self.pick([1] * 7 + [1000])
            wide = "int64" if self.type == "int16" and self.chance(0.7) else "int32"
            bias = Constant(self.rng.integers(-99, 99, count), wide, scale=scales)
        return [weights, bias if self.chance(0.8) else None]


def unary(draw, table=None, **fields):
    return [draw.input(is_positive=True)], [draw.output()], table, fields


def curve(draw, table=None, **fields):
    type = "int16" if table and draw.type == "int8" and draw.chance(0.3) else draw.type
    output = draw.output(type)
    if type in USUAL_OUTPUTS and draw.chance(0.8):
        output.details = dict(
            zip(("scale", "zero_point"), draw.pick(USUAL_OUTPUTS[type]), strict=True)
        )
    return [draw.input()], [output], table, fields


def binary(draw, table=None, type=None):
    other = [1 if draw.chance(0.2) else size for size in draw.shape][draw.pick([0, 0, 1]) :]
    inputs = [draw.input(), draw.input(other, is_positive=True)]
    return inputs, [draw.output(type)], table, draw.activation() if table else {}


def convert(draw):
    type = draw.pick(TYPES)
    return [draw.input()], [draw.output(type)], None, {}


def moved(draw, *numbers, table=None, type=None, **fields):
    return [draw.input(), *map(draw.numbers, numbers)], [draw.output(type)], table, fields


def reduction(draw):
    axes = [draw.axis() for _ in range(draw.pick([1, 1, 2, 5]))]
    return moved(draw, axes, table="ReducerOptions", keep_dims=draw.chance(0.5))


def position(draw, table):
    type = draw.pick(["int32", "int32", "int64"])
    return moved(draw, draw.axis(), table=table, type=type, output_type=type)


def several(draw, counts, table=None, **fields):
    return [draw.input() for _ in range(draw.pick(counts))], [draw.output()], table, fields


def image(draw, depth=None):
    draw.shape = [draw.pick([1, 1, 2]), *(2 * n + 2 for n in draw.sizes(2)), depth or 4]
    return draw


def pool(draw):
    down, across = draw.sizes(2)
    fields = draw.window() | {"filter_height": down, "filter_width": across}
    return moved(image(draw), table="Pool2DOptions", **fields)


def resize(draw, table):
    flag = draw.pick([{}, {"align_corners": True}, {"half_pixel_centers": True}])
    return moved(image(draw), draw.sizes(2, 9), table=table, **flag)


def convolution(draw):
    source = image(draw).input()
    layer = draw.layer(source, [2, *draw.sizes(2), draw.pick([4, 4, 2])])
    return [source, *layer], [draw.output()], "Conv2DOptions", draw.window()


def depthwise(draw):
    source, multiplier = image(draw).input(), draw.pick([1, 2])
    layer = draw.layer(source, [1, *draw.sizes(2), 4 * multiplier], 3)
    fields = draw.window() | {"depth_multiplier": multiplier if draw.chance(0.9) else 0}
    return [source, *layer], [draw.output()], "DepthwiseConv2DOptions", fields


def transposed(draw):
    source, fields = image(draw).input(), draw.window() | {"padding": "SAME"}
    weights, bias = draw.layer(source, [3, *draw.sizes(2), 4])
    batch, down, across, _ = draw.shape
    shape = draw.numbers([batch, down * fields["stride_h"], across * fields["stride_w"], 3])
    return (
        [shape, weights, source, *[bias] * bool(bias)],
        [draw.output()],
        "TransposeConvOptions",
        fields,
    )


def dense(draw):
    source = draw.input([*draw.shape[:6], 4])
    fields = draw.activation() | {"keep_num_dims": draw.chance(0.5)}
    return [source, *draw.layer(source, [3, 4])], [draw.output()], "FullyConnectedOptions", fields


def product(draw):
    batch, type = draw.shape[2:], draw.pick([draw.type] * 4 + ["int8"])
    inputs = [draw.input([*batch, 3, 3]), draw.input([*batch[draw.pick([0, 1]) :], 3, 3], type)]
    fields = {"adjoint_lhs": draw.chance(0.5), "adjoint_rhs": draw.chance(0.5)}
    return inputs, [draw.output()], "BatchMatMulOptions", fields


def embedding(draw):
    table = draw.input([2, *draw.shape])
    table = Constant(table.values, **table.details)
    return [draw.numbers([1, 0]), table], [draw.output(draw.pick([None, "float32"]))], None, {}


def lstm(draw):
    type = draw.pick(["float32", "int8", "int16"])
    form = draw.pick([{}] * 6 + [{"is_coupled": True}, {"has_peepholes": True}, {"width": 3}])
    if type == "float32":
        weights = draw.pick(["float32"] * 3 + ["int8"])
        inputs = float_inputs(draw.rng, [2, 3, 4], 2, 5, weights, draw.chance(0.1), **form)
    else:
        inputs = integer_inputs(draw.rng, [2, 3, 4], 2, 5, type, 2**-11, **form)
    grid = {key: value for key, value in inputs[18].details.items() if key != "variable"}
    fields = {"fused_activation_function": draw.pick(["TANH"] * 4 + ["RELU"])}
    return (
        inputs[: draw.pick([24] * 5 + [20])],
        [Output([], type, **grid)],
        OPTIONS[SEQUENCE],
        fields,
    )


def svdf(draw):
    def weights(shape, type):
        return Constant(random_values(draw.rng, shape, type), scale=0.01)

    draw.type = draw.pick(["float32", "int8", "int8"])
    kept = draw.pick(["int8", "int16"] if draw.type == "int8" else ["float32"])
    wide = "int32" if draw.type == "int8" else "float32"
    bias = Constant([1, 2], wide, scale=draw.pick([1e-4, 1e-4, 1e-2]))
    inputs = [draw.input([2, 3]), weights([4, 3], draw.type), weights([4, 5], kept)]
    inputs += [bias if draw.chance(0.7) else None, Output([2, 20], kept, variable=True, scale=0.01)]
    draw.shares_grid, draw.usual = True, draw.fresh_grid(draw.type)
    inputs[0].details = draw.usual
    return inputs, [draw.output()], "SVDFOptions", {"rank": 2}


def split(draw, by_sizes):
    draw.shape = [4, *draw.shape[1:]]
    axis, source = draw.numbers(0), draw.input()
    inputs = [source, draw.numbers(draw.pick([[1, 3], [-1, 2], [0, 4]])), axis]
    table = "SplitVOptions" if by_sizes else "SplitOptions"
    return inputs if by_sizes else [axis, source], [draw.output()] * 2, table, {"num_splits": 2}


def unpack(draw):
    fields = {"num": draw.shape[-1] if draw.shape else 1, "axis": -1}
    return [draw.input()], [draw.output()] * fields["num"], "UnpackOptions", fields


def strided_slice(draw):
    count = max(len(draw.shape) - draw.pick([0, 0, 0, 1]), 1)
    begin, end = draw.rng.integers(-1, 1, count), draw.sizes(count)
    masks = ("begin_mask", "end_mask", "shrink_axis_mask", "ellipsis_mask", "new_axis_mask")
    fields = {mask: 1 << int(draw.rng.integers(count)) for mask in masks if draw.chance(0.25)}
    strides = [draw.pick([1, 1, 1, 2, -1]) for _ in range(count)]
    return moved(draw, begin, end, strides, table="StridedSliceOptions", **fields)


def pad(draw, value=False, **fields):
    inputs, *rest = moved(draw, draw.rng.integers(0, 2, (len(draw.shape), 2)), **fields)
    return [*inputs, *[draw.input([])] * value], *rest


def blocks(draw):
    draw.shape = [4, *[4] * draw.pick([1, 2, 2, 3]), 2]
    count = len(draw.shape) - 2
    return moved(draw, [2, 2, 1][:count], [[draw.pick([0, 1])] * 2] * count)


def fill(draw):
    return [draw.numbers(draw.shape), draw.input([])], [draw.output()], None, {}


def select(draw):
    mask = draw.input(draw.shape[draw.pick([0, 1]) :], "bool")
    return [mask, draw.input(), draw.input()], [draw.output()], None, {}


def update(draw):
    rank = len(draw.shape)
    return (
        [draw.input(), draw.input([1] * rank), draw.numbers([0] * rank)],
        [draw.output()],
        None,
        {},
    )


def logic(draw, maker):
    draw.type = "bool"
    return maker(draw)


def all_of(names, maker):
    return dict.fromkeys(names.split(), maker)


MAKERS = {
    **all_of(
        """ABS CEIL COS ELU EXP FLOOR GELU HARD_SWISH LOG NEG RELU RELU6 ROUND RSQRT SIGN SIN SQRT
        SQUARE ZEROS_LIKE""",
        unary,
    ),
    **all_of("LOGISTIC TANH LOG_SOFTMAX L2_NORMALIZATION", curve),
    **all_of("FLOOR_DIV FLOOR_MOD MAXIMUM MINIMUM POW PRELU SQUARED_DIFFERENCE", binary),
    **all_of(
        "EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL NOT_EQUAL", lambda d: binary(d, type="bool")
    ),
    **all_of("LOGICAL_AND LOGICAL_OR", lambda d: logic(d, binary)),
    **all_of("CAST QUANTIZE", convert),
    **all_of("MEAN SUM REDUCE_MAX REDUCE_MIN REDUCE_PROD", reduction),
    **all_of("AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D", pool),
    **all_of("BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND", blocks),
    **{
        name.upper(): lambda d, name=name: binary(d, f"{name}Options")
        for name in ("Add", "Sub", "Mul", "Div")
    },
    "LOGICAL_NOT": lambda d: logic(d, unary),
    "REDUCE_ALL": lambda d: logic(d, reduction),
    "DEQUANTIZE": lambda d: moved(d, type="float32"),
    "LEAKY_RELU": lambda d: moved(d, table="LeakyReluOptions", alpha=0.2),
    "SOFTMAX": lambda d: curve(d, "SoftmaxOptions", beta=1.0),
    "ARG_MAX": lambda d: position(d, "ArgMaxOptions"),
    "ARG_MIN": lambda d: position(d, "ArgMinOptions"),
    "CUMSUM": lambda d: moved(d, d.axis(), table="CumsumOptions", reverse=d.chance(0.5)),
    "ADD_N": lambda d: several(d, [1, 2, 3, 12]),
    "PACK": lambda d: several(d, [2], "PackOptions", values_count=2, axis=d.axis()),
    "CONCATENATION": lambda d: several(
        d, [1, 2, 3, 10, 11], "ConcatenationOptions", axis=d.axis(), **d.activation()
    ),
    "RESHAPE": lambda d: moved(d, [-1, 1]),
    "SQUEEZE": lambda d: moved(d, table="SqueezeOptions"),
    "SHAPE": lambda d: moved(d, type=d.pick(["int32", "int64"])),
    "EXPAND_DIMS": lambda d: moved(d, d.axis()),
    "BROADCAST_TO": lambda d: moved(d, [2, *d.shape]),
    "TRANSPOSE": lambda d: moved(d, d.rng.permutation(len(d.shape)) - len(d.shape) * d.chance(0.1)),
    "REVERSE_V2": lambda d: (
        [d.input(), Constant(d.rng.permutation(len(d.shape))[:2], "int32")],
        [d.output()],
        None,
        {},
    ),
    "SLICE": lambda d: moved(d, [0] * len(d.shape), [d.pick([1, -1]) for _ in d.shape]),
    "GATHER": lambda d: moved(d, d.pick([0, [0, 0]]), table="GatherOptions", axis=d.axis()),
    "GATHER_ND": lambda d: moved(d, [[0] * max(len(d.shape) - d.pick([0, 1]), 1)]),
    "PAD": pad,
    "PADV2": lambda d: pad(d, value=True),
    "MIRROR_PAD": lambda d: pad(d, table="MirrorPadOptions", mode="SYMMETRIC"),
    "DEPTH_TO_SPACE": lambda d: moved(image(d), table="DepthToSpaceOptions", block_size=2),
    "SPACE_TO_DEPTH": lambda d: moved(image(d), table="SpaceToDepthOptions", block_size=2),
    "RESIZE_BILINEAR": lambda d: resize(d, "ResizeBilinearOptions"),
    "RESIZE_NEAREST_NEIGHBOR": lambda d: resize(d, "ResizeNearestNeighborOptions"),
    "SPLIT": lambda d: split(d, by_sizes=False),
    "SPLIT_V": lambda d: split(d, by_sizes=True),
    "UNPACK": unpack,
    "STRIDED_SLICE": strided_slice,
    "FILL": fill,
    "SELECT_V2": select,
    "DYNAMIC_UPDATE_SLICE": update,
    "CONV_2D": convolution,
    "DEPTHWISE_CONV_2D": depthwise,
    "TRANSPOSE_CONV": transposed,
    "FULLY_CONNECTED": dense,
    "BATCH_MATMUL": product,
    "EMBEDDING_LOOKUP": embedding,
    "SVDF": svdf,
    SEQUENCE: lstm,
}


def random_trials(name, count, seed=0):
    """Models that circlet runs, with their shapes declared rightly: (model, inputs, outputs)."""
    rng = np.random.default_rng([seed, *name.encode()])
    trials = []
    for _ in range(20 * count):
        inputs, outputs, table, fields = MAKERS[name](Draw(rng))
        try:
            draft = single_operator(name, inputs, outputs, table, **fields)
            results = circlet.Interpreter(draft).run(*feed(inputs))
        except circlet.CircletError:
            continue
        outputs = [
            Output(y.shape, o.type, **o.details) for y, o in zip(results, outputs, strict=True)
        ]
        trials.append(
            (single_operator(name, inputs, outputs, table, **fields), feed(inputs), results)
        )
        if len(trials) == count:
            break
    return trials
