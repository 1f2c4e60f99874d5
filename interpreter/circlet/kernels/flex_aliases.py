"""The Flex operators that are a builtin under TensorFlow's name.

An attribute that is named like one of the builtin's options gives that option. The functions here
supply the rest.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from circlet.kernels.checks import require, require_least_rank, require_rank
from circlet.kernels.option_map import OptionMap
from circlet.native.rounding import INT32_MIN
from circlet.runtime import Tensor

Fields = dict[str, Any]
Arrangement = Callable[[np.ndarray], np.ndarray]


class Translation(NamedTuple):
    attributes: OptionMap
    inputs: Sequence[Tensor]
    arrangements: dict[int, Arrangement]  # to fill in: how the builtin wants an input laid out


class Alias(NamedTuple):
    builtin: str
    translate: Callable[[Translation], Fields] = lambda flex: {}
    ends_with_axis: bool = False  # a last input that is the builtin's option `axis`


def _renamed(**attributes: str) -> Callable[[Translation], Fields]:
    return lambda flex: {
        option: flex.attributes.integer(name) for option, name in attributes.items()
    }


def _transposes(left: str, right: str) -> Callable[[Translation], Fields]:
    return lambda flex: {
        "adjoint_lhs": flex.attributes.flag(left),
        "adjoint_rhs": flex.attributes.flag(right),
    }


def _channels_last(flex: Translation) -> Fields:
    flex.attributes.choice("data_format", ("NHWC", "NDHWC"), "NHWC")
    return {}


def _window(flex: Translation, axes: str = "hw") -> Fields:
    attributes = flex.attributes
    fields = _channels_last(flex) | {"padding": attributes.choice("padding", ("SAME", "VALID"))}
    strides = attributes.spatial("strides", len(axes))
    dilations = attributes.spatial("dilations", len(axes), default=1)
    for axis, stride, dilation in zip(axes, strides, dilations, strict=True):
        fields |= {f"stride_{axis}": stride, f"dilation_{axis}_factor": dilation}
    return fields


def _pool(flex: Translation) -> Fields:
    height, width = flex.attributes.spatial("ksize", 2)
    return _window(flex) | {"filter_height": height, "filter_width": width}


def _convolution(arrange: Arrangement) -> Callable[[Translation], Fields]:
    """TensorFlow's filters start with the height and the width."""

    def translate(flex: Translation) -> Fields:
        require_rank(flex.inputs[1], 4)
        flex.arrangements[1] = arrange
        return _window(flex)

    return translate


def _depthwise_filter(values: np.ndarray) -> np.ndarray:
    height, width, channels, multiplier = values.shape
    return values.reshape(1, height, width, channels * multiplier)


def _transposed_convolution(flex: Translation) -> Fields:
    dilations = flex.attributes.spatial("dilations", 2, default=1)
    require(dilations == (1, 1), f"the dilations are {list(dilations)}, expected none")
    return _convolution(lambda values: values.transpose(2, 0, 1, 3))(flex)


def _bias(flex: Translation) -> Fields:
    source, bias = flex.inputs
    require_least_rank(source, 2)
    is_first = flex.attributes.choice("data_format", ("NHWC", "NCHW"), "NHWC") == "NCHW"
    channels = source.shape[1 if is_first else -1]
    require(bias.shape == (channels,), f"{bias} has shape {list(bias.shape)}, not [{channels}]")
    if is_first:
        flex.arrangements[1] = lambda values: values.reshape(channels, *[1] * (source.rank - 2))
    return {}


def _local_response(flex: Translation) -> Fields:
    defaults = {"bias": 1.0, "alpha": 1.0, "beta": 0.5}
    fields: Fields = {name: flex.attributes.real(name, value) for name, value in defaults.items()}
    return fields | {"radius": flex.attributes.integer("depth_radius", default=5)}


def _mirror(flex: Translation) -> Fields:
    return {"mode": flex.attributes.choice("mode", ("REFLECT", "SYMMETRIC"))}


def _in_capitals(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])", "_", name).upper()


# Those whose builtin has the same name in capitals: ZerosLike is ZEROS_LIKE.
_NAMESAKES = """
    Abs Add AddN ArgMax ArgMin Atan2 BatchToSpaceND Bitcast BitwiseXor BroadcastArgs BroadcastTo
    Cast Ceil ComplexAbs Cos Cumsum Div Elu Equal Exp ExpandDims Fill Floor FloorDiv FloorMod
    Gather GatherNd Greater GreaterEqual Imag Less LessEqual Log LogSoftmax LogicalAnd
    LogicalNot LogicalOr Maximum Mean Minimum Mul Multinomial Neg NotEqual Pad Pow
    RandomStandardNormal RandomUniform Range Rank Real Relu Relu6 Reshape ResizeBilinear
    ResizeNearestNeighbor ReverseSequence ReverseV2 Round Rsqrt ScatterNd SegmentSum Select
    SelectV2 Shape Sign Sin Slice SpaceToBatchND Sqrt Square SquaredDifference Squeeze
    StridedSlice Sub Sum Tanh Tile Transpose Unique Unpack UnsortedSegmentSum Where ZerosLike
"""

# By TensorFlow's name, which a file spells with "Flex" in front.
ALIASES = {
    **{name: Alias(_in_capitals(name)) for name in _NAMESAKES.split()},
    "AddV2": Alias("ADD"),
    "All": Alias("REDUCE_ALL"),
    "Any": Alias("REDUCE_ANY"),
    "AvgPool": Alias("AVERAGE_POOL_2D", _pool),
    "BatchMatMul": Alias("BATCH_MATMUL", _transposes("adj_x", "adj_y")),
    "BatchMatMulV2": Alias("BATCH_MATMUL", _transposes("adj_x", "adj_y")),
    "BiasAdd": Alias("ADD", _bias),
    "ConcatV2": Alias("CONCATENATION", ends_with_axis=True),
    "Conv2D": Alias("CONV_2D", _convolution(lambda values: values.transpose(3, 0, 1, 2))),
    "Conv2DBackpropInput": Alias("TRANSPOSE_CONV", _transposed_convolution),
    "Conv3D": Alias("CONV_3D", lambda flex: _window(flex, "dhw")),
    "DepthToSpace": Alias("DEPTH_TO_SPACE", _channels_last),
    "DepthwiseConv2dNative": Alias("DEPTHWISE_CONV_2D", _convolution(_depthwise_filter)),
    "GatherV2": Alias("GATHER", ends_with_axis=True),
    "Identity": Alias("RESHAPE", lambda flex: {"new_shape": flex.inputs[0].shape}),
    "LRN": Alias("LOCAL_RESPONSE_NORMALIZATION", _local_response),
    "LeakyRelu": Alias("LEAKY_RELU", lambda flex: {"alpha": flex.attributes.real("alpha", 0.2)}),
    "MatMul": Alias("BATCH_MATMUL", _transposes("transpose_a", "transpose_b")),
    "Max": Alias("REDUCE_MAX"),
    "MaxPool": Alias("MAX_POOL_2D", _pool),
    "Min": Alias("REDUCE_MIN"),
    "MirrorPad": Alias("MIRROR_PAD", _mirror),
    "OneHot": Alias(
        "ONE_HOT", lambda flex: {"axis": flex.attributes.integer("axis", INT32_MIN, default=-1)}
    ),
    "Pack": Alias("PACK", _renamed(values_count="N")),
    "PadV2": Alias("PADV2"),
    "Prod": Alias("REDUCE_PROD"),
    "RealDiv": Alias("DIV"),
    "Sigmoid": Alias("LOGISTIC"),
    "Softmax": Alias("SOFTMAX", lambda flex: {"beta": 1.0}),
    "SpaceToDepth": Alias("SPACE_TO_DEPTH", _channels_last),
    "Split": Alias("SPLIT", _renamed(num_splits="num_split")),
    "SplitV": Alias("SPLIT_V", _renamed(num_splits="num_split")),
    "TopKV2": Alias("TOPK_V2"),
}
