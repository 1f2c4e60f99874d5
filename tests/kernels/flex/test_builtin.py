"""Each alias against numpy, or against LiteRT on the builtin with the same meaning."""

import numpy as np
import pytest

import circlet
from circlet.kernels.flex_aliases import ALIASES
from comparison import Constant, Input, Output, assert_results, feed, single_operator
from flex_models import as_operand, assert_flex_gives, flex_model, flex_options
from graph_samples import apply
from model_builder import ModelBuilder
from peers import run_litert
from sketches import operators_in

RNG = np.random.default_rng(0)


def normal(*shape):
    return RNG.normal(size=shape).astype(np.float32)


X, Y, IMAGE, FILTER = normal(2, 3), normal(2, 3), normal(2, 6, 7, 4), normal(3, 2, 4, 5)
POSITIVE, COMPLEX, INTEGERS = abs(X), X + 1j * Y, np.int32([[7, -7, 2], [2, 0, -9]])
FLAGS, OTHER_FLAGS, BLOCKS = X > 0, Y > 0, normal(1, 2, 2, 4)
SOFTMAX = np.exp(X) / np.exp(X).sum(1, keepdims=True)
WINDOW = {"strides": [1, 2, 1, 1], "padding": "SAME", "data_format": "NHWC"}
STRIDES = {"stride_h": 2, "stride_w": 1, "padding": "SAME"}

# name, inputs, results, attributes
FORMULAS = [
    *(
        (name, [X], [function(X)], {})
        for name, function in {
            "Abs": abs,
            "Ceil": np.ceil,
            "Cos": np.cos,
            "Exp": np.exp,
            "Floor": np.floor,
            "Neg": np.negative,
            "Round": np.rint,
            "Sign": np.sign,
            "Sin": np.sin,
            "Square": np.square,
            "Tanh": np.tanh,
            "ZerosLike": np.zeros_like,
            "Elu": lambda x: np.where(x > 0, x, np.expm1(x)),
            "LeakyRelu": lambda x: np.maximum(x, x * 0.2),
            "LogSoftmax": lambda x: np.log(SOFTMAX),
            "Rank": lambda x: np.int32(2),
            "Relu": lambda x: x.clip(0),
            "Relu6": lambda x: x.clip(0, 6),
            "Shape": lambda x: np.int32(x.shape),
            "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
            "Softmax": lambda x: SOFTMAX,
        }.items()
    ),
    *(
        (name, [X, Y], [function(X, Y)], {})
        for name, function in {
            "Add": np.add,
            "AddN": np.add,
            "AddV2": np.add,
            "Atan2": np.arctan2,
            "Equal": np.equal,
            "FloorDiv": np.floor_divide,
            "FloorMod": np.mod,
            "Greater": np.greater,
            "GreaterEqual": np.greater_equal,
            "Less": np.less,
            "LessEqual": np.less_equal,
            "Maximum": np.maximum,
            "Minimum": np.minimum,
            "Mul": np.multiply,
            "NotEqual": np.not_equal,
            "RealDiv": np.divide,
            "Sub": np.subtract,
            "SquaredDifference": lambda x, y: (x - y) ** 2,
        }.items()
    ),
    *(
        (name, [values, [1]], [function(values, 1, keepdims=True)], {"keep_dims": True})
        for name, function, values in [
            *(("All", np.all, FLAGS), ("Any", np.any, FLAGS), ("Max", np.max, X)),
            *(("Mean", np.mean, X), ("Min", np.min, X), ("Prod", np.prod, X), ("Sum", np.sum, X)),
        ]
    ),
    ("ArgMax", [X, 1], [X.argmax(1)], {}),
    ("ArgMin", [X, 0], [X.argmin(0)], {}),
    ("BatchMatMul", [X, Y], [X.T @ Y], {"adj_x": True}),
    ("BatchMatMulV2", [BLOCKS, FILTER[0, 0].T.copy()], [BLOCKS @ FILTER[0, 0]], {"adj_y": True}),
    ("BatchToSpaceND", [X[:, None], [2], [[0, 0]]], [X[None]], {}),
    ("BiasAdd", [X, Y[0]], [X + Y[0]], {}),
    ("BiasAdd", [IMAGE, X.ravel()], [IMAGE + X.reshape(6, 1, 1)], {"data_format": "NCHW"}),
    ("Bitcast", [X], [X.view(np.int32)], {}),
    ("BitwiseXor", [INTEGERS, 5], [INTEGERS ^ 5], {}),
    ("BroadcastArgs", [[2, 1], [3]], [np.int32([2, 3])], {}),
    ("BroadcastTo", [X, [2, 2, 3]], [np.stack([X, X])], {}),
    ("Cast", [X * 9], [(X * 9).astype(np.int64)], {}),
    ("ComplexAbs", [COMPLEX], [abs(COMPLEX)], {}),
    ("ConcatV2", [X, Y, -1], [np.hstack([X, Y])], {"N": 2}),
    ("ConcatV2", [X, Y, np.array(0, np.int32)], [np.vstack([X, Y])], {"N": 2}),
    ("Cumsum", [X, 1], [X[:, ::-1].cumsum(1)[:, ::-1] - X], {"exclusive": True, "reverse": True}),
    ("DepthToSpace", [BLOCKS[:, :1, :1]], [BLOCKS[0, 0, 0].reshape(1, 2, 2, 1)], {"block_size": 2}),
    ("Div", [INTEGERS, 2], [np.int32(INTEGERS / 2)], {}),
    ("ExpandDims", [X, 1], [X[:, None]], {}),
    ("Fill", [[2], 1.5], [np.float32([1.5, 1.5])], {}),
    ("Gather", [X, [1, 1, 0]], [X[[1, 1, 0]]], {}),
    ("GatherNd", [X, [[1, 2]]], [X[1, 2:]], {}),
    ("GatherV2", [X, [2, 0], 1], [X[[0, 1], [2, 0]]], {"batch_dims": 1}),
    *(("Identity", [x], [x], {}) for x in (X, X[:0], X[0, 0, ...], np.array([b"a"], object))),
    ("Imag", [COMPLEX], [Y], {}),
    ("LeakyRelu", [X], [np.maximum(X, X / 2)], {"alpha": 0.5}),
    ("Log", [POSITIVE], [np.log(POSITIVE)], {}),
    ("LogicalAnd", [FLAGS, OTHER_FLAGS], [FLAGS & OTHER_FLAGS], {}),
    ("LogicalNot", [FLAGS], [~FLAGS], {}),
    ("LogicalOr", [FLAGS, OTHER_FLAGS], [FLAGS | OTHER_FLAGS], {}),
    ("LRN", [BLOCKS], [BLOCKS / np.sqrt(1 + (BLOCKS**2).sum(3, keepdims=True))], {}),
    ("LRN", [BLOCKS], [BLOCKS / (1 + BLOCKS**2)], {"depth_radius": 0, "beta": 1.0}),
    ("MatMul", [X, Y], [X @ Y.T], {"transpose_a": False, "transpose_b": True}),
    ("MirrorPad", [X, [[1, 1], [1, 1]]], [np.pad(X, 1, "symmetric")], {"mode": "SYMMETRIC"}),
    ("OneHot", [np.int32([2, 0]), 3, 1.0, 0.0], [np.eye(3, dtype="f4")[[2, 0]]], {}),
    ("Pack", [X, Y], [np.stack([X, Y], -1)], {"N": 2, "axis": -1}),
    ("Pad", [X, [[1, 1], [1, 1]]], [np.pad(X, 1)], {}),
    ("PadV2", [X, [[1, 1], [1, 1]], 2.0], [np.pad(X, 1, constant_values=2)], {}),
    ("Pow", [POSITIVE, Y], [POSITIVE**Y], {}),
    ("Range", [1, np.array(8, np.int32), 3], [np.int32([1, 4, 7])], {}),
    ("Real", [COMPLEX], [X], {}),
    ("Reshape", [X, [3, -1]], [X.reshape(3, 2)], {}),
    ("ReverseSequence", [X, [3, 3]], [X[:, ::-1]], {"seq_dim": 1, "batch_dim": 0}),
    ("ReverseV2", [X, [0]], [X[::-1]], {}),
    ("Rsqrt", [POSITIVE], [POSITIVE**-0.5], {}),
    ("ScatterNd", [[[1], [0]], X, [2, 3]], [X[::-1]], {}),
    ("SegmentSum", [X, [0, 0]], [X.sum(0, keepdims=True)], {}),
    ("Select", [FLAGS, X, Y], [np.where(FLAGS, X, Y)], {}),
    ("SelectV2", [FLAGS[0], X, Y], [np.where(FLAGS[0], X, Y)], {}),
    ("Slice", [X, [1, 1], [1, -1]], [X[1:, 1:]], {}),
    ("SpaceToBatchND", [X[None], [2], [[0, 0]]], [X[:, None]], {}),
    ("SpaceToDepth", [BLOCKS], [BLOCKS.reshape(1, 1, 1, 16)], {"block_size": 2}),
    ("Split", [1, X], np.split(X, 3, 1), {"num_split": 3}),
    ("SplitV", [X, [1, -1], 1], [X[:, :1], X[:, 1:]], {"num_split": 2}),
    ("Sqrt", [POSITIVE], [np.sqrt(POSITIVE)], {}),
    ("Squeeze", [X[None, :, None]], [X[None]], {"squeeze_dims": [-2]}),
    (
        "StridedSlice",
        [IMAGE, [0, 0, 1], [0, 0, 2], [1, 1, 1]],
        [IMAGE[..., None, 1]],
        {"ellipsis_mask": 1, "new_axis_mask": 2, "shrink_axis_mask": 4},
    ),
    ("Tile", [X, [1, 2]], [np.tile(X, 2)], {}),
    ("TopKV2", [X, 1], [X.max(1)[:, None], np.int32(X.argmax(1))[:, None]], {"sorted": True}),
    ("Transpose", [X, [1, 0]], [X.T], {}),
    ("Unique", [np.int32([4, 2, 4])], [np.int32([4, 2]), np.int32([0, 1, 0])], {}),
    ("Unpack", [X], list(X.T), {"num": 3, "axis": 1}),
    ("UnsortedSegmentSum", [X, [1, 0], 2], [X[::-1]], {}),
    ("Where", [FLAGS], [np.argwhere(FLAGS)], {}),
]

# name, inputs, attributes; and the builtin's name, inputs, table and options
POOL = ("Pool2DOptions", STRIDES | {"filter_height": 3, "filter_width": 2})
SEEDS = {"seed": 3, "seed2": 4}
LIKE_BUILTINS = [
    ("AvgPool", [IMAGE], WINDOW | {"ksize": [1, 3, 2, 1]}, "AVERAGE_POOL_2D", [IMAGE], *POOL),
    ("MaxPool", [IMAGE], WINDOW | {"ksize": [1, 3, 2, 1]}, "MAX_POOL_2D", [IMAGE], *POOL),
    *(
        (
            *("Conv2D", [IMAGE, operand(FILTER)], WINDOW | {"dilations": [1, 1, 2, 1]}),
            *("CONV_2D", [IMAGE, FILTER.transpose(3, 0, 1, 2), np.zeros(5, "f4")]),
            *("Conv2DOptions", STRIDES | {"dilation_w_factor": 2}),
        )
        for operand in (Input, Constant)
    ),
    (
        *("DepthwiseConv2dNative", [IMAGE, Constant(FILTER)], WINDOW),
        *("DEPTHWISE_CONV_2D", [IMAGE, FILTER.reshape(1, 3, 2, 20), np.zeros(20, "f4")]),
        *("DepthwiseConv2DOptions", STRIDES | {"depth_multiplier": 5}),
    ),
    (
        *("Conv2DBackpropInput", [[2, 12, 7, 5], FILTER.swapaxes(2, 3), IMAGE], WINDOW),
        *("TRANSPOSE_CONV", [[2, 12, 7, 5], FILTER.transpose(3, 0, 1, 2), IMAGE]),
        *("TransposeConvOptions", STRIDES),
    ),
    (
        *("Conv3D", [IMAGE[None], FILTER[None]], {"strides": [1, 2, 2, 1, 1], "padding": "SAME"}),
        *("CONV_3D", [IMAGE[None], FILTER[None]], "Conv3DOptions", STRIDES | {"stride_d": 2}),
    ),
    *(
        (name, [IMAGE, [4, 9]], fields, builtin, [IMAGE, [4, 9]], f"{name}Options", fields)
        for name, builtin, fields in [
            ("ResizeBilinear", "RESIZE_BILINEAR", {"half_pixel_centers": True}),
            ("ResizeNearestNeighbor", "RESIZE_NEAREST_NEIGHBOR", {"align_corners": True}),
        ]
    ),
    *(
        (name, inputs, SEEDS, builtin, inputs, "RandomOptions", SEEDS)
        for name, builtin, inputs in [
            ("Multinomial", "MULTINOMIAL", [X, 9]),
            ("RandomStandardNormal", "RANDOM_STANDARD_NORMAL", [[2, 3]]),
            ("RandomUniform", "RANDOM_UNIFORM", [[2, 3]]),
        ]
    ),
]


@pytest.mark.parametrize("case", FORMULAS, ids=lambda case: case[0])
def test_formulas(case):
    name, inputs, expected, attributes = case
    assert_flex_gives(name, inputs, expected, **attributes)


@pytest.mark.parametrize("case", LIKE_BUILTINS, ids=lambda case: case[0])
def test_like_litert_on_the_builtin(case):
    name, inputs, attributes, builtin, operands, table, fields = case
    operands = [as_operand(operand) for operand in operands]
    output = Output(type="int64" if name == "Multinomial" else "float32")
    model = single_operator(builtin, operands, [output], table, **fields)
    [expected] = run_litert(model, [feed(operands)])
    assert_flex_gives(name, inputs, expected, **attributes)


def test_every_alias_is_tested():
    assert {case[0] for case in FORMULAS + LIKE_BUILTINS} == ALIASES.keys()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data_format": "NCHW"}, "data_format is 'NCHW', expected NHWC"),
        ({"padding": "EXPLICIT"}, "padding is 'EXPLICIT', expected SAME or VALID"),
        ({"strides": [2, 1, 1, 1]}, "expected 1 for the batch and the channels"),
        ({"strides": [1, 1]}, r"strides is \[1, 1\], expected 4 integers"),
        ({"strides": [1, 0, 1, 1]}, "an item of strides is 0"),
    ],
)
def test_refusals_name_the_flex_operator(change, message):
    model = flex_model("Conv2D", [Input(IMAGE), Input(FILTER)], [Output()], **WINDOW | change)
    with pytest.raises(circlet.CircletError, match=rf"\(FlexConv2D\): .*{message}"):
        circlet.Interpreter(model)


def flex(graph, name, inputs, **attributes):
    return apply(graph, f"Flex{name}", inputs, custom_options=flex_options(name, attributes))


def test_passes_see_the_builtins_formula_and_view():
    graph, (x, y) = ModelBuilder(), np.random.default_rng(0).normal(size=(2, 3, 3)).astype("f4")
    left, right, bias = graph.input([3, 3]), graph.input([3, 3]), graph.input([3])
    turned = flex(graph, "Transpose", [right, graph.constant([1, 0])])
    product = apply(graph, "BATCH_MATMUL", [left, turned], (), "float32", "BatchMatMulOptions")
    graph.outputs(flex(graph, "Tanh", [flex(graph, "BiasAdd", [product, bias])]))
    net = circlet.Interpreter(graph.build())
    assert operators_in(net.optimized_graph()) == ["BATCH_MATMUL", "CHAIN"]
    assert_results(net.run(x, y, x[0]), [np.tanh(x @ y.T + x[0])], 1e-5)


def test_a_bias_along_the_first_channels_is_not_taken_for_a_plain_sum():
    graph, x = ModelBuilder(), np.random.default_rng(0).normal(size=(1, 3, 3)).astype("f4")
    total = flex(graph, "BiasAdd", [graph.input([1, 3, 3]), graph.input([3])], data_format="NCHW")
    graph.outputs(flex(graph, "Neg", [total]))
    assert_results(circlet.Interpreter(graph.build()).run(x, x[0, 0]), [-x - x[0, 0, :, None]])


def test_a_custom_function_still_takes_its_place():
    model = flex_model("Neg", [Input(X)], [Output(X.shape)])
    net = circlet.Interpreter(model, custom_operators={"FlexNeg": lambda op, x: x + 1})
    np.testing.assert_array_equal(net.run(X)[0], X + 1)
