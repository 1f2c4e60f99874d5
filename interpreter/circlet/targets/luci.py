"""ONE's compiler/luci-interpreter, with pal/linux."""

from circlet.targets.arithmetic import LUCI_RATIOS, computes, twice
from circlet.targets.checks import (
    KEEPS_TYPE,
    NO_ACTIVATION,
    NO_RESCALING,
    ONE_IMAGE,
    ONE_SCALE,
    ONE_TYPE,
    POOLS_STORED_VALUES,
    READABLE,
    operand,
    output_zero_point,
    pairs,
    ranks,
    stored_values,
    symmetric,
    takes,
)
from circlet.targets.forms import OUTPUT, Form
from circlet.targets.rules import (
    Rule,
    Table,
    Target,
    crashes,
    departs,
    each,
    miscomputes,
    refuses,
    when,
)


def by_channel(axis: int) -> Rule:
    rule = refuses(
        lambda op: op[1].scale_count != op[1].shape[axis],
        "on int8 with one scale for all channels",
        "quantise the weights by channel",
    )
    return when("int8", rule)


def _is_over_image(op: Form) -> bool:
    return op[0].rank == 4 and op.option("keep_dims") and sorted(op[1].values) == [1, 2]


NO_GROUPS = refuses(
    lambda op: op[0].shape[3] != op[1].shape[3], "with groups", "use one for each group"
)
_PLAIN_SLICE = refuses(
    lambda op: op.option("ellipsis_mask") or op.option("new_axis_mask"),
    "with an ellipsis or new axes",
    "give every axis, and reshape apart",
)
JOINS = NO_ACTIVATION, when("int8", NO_RESCALING)
POOLS = KEEPS_TYPE, POOLS_STORED_VALUES, symmetric(0, OUTPUT)
_SOFTMAX_OUTPUT = KEEPS_TYPE, output_zero_point("int8", -128), output_zero_point("uint8", 0)
_CONVOLUTION = (
    pairs(1, "weights", float32="float32", uint8="uint8", int8="int8", int16="int16"),
    *(KEEPS_TYPE, when("int16", operand(2, "biases", "int64"))),
)
_PLAIN = "float32 int32 int64"

LAYER_ARITHMETIC = (  # of all builds
    computes("CONV_2D FULLY_CONNECTED", "int8:int8", is_symmetric=True, **LUCI_RATIOS),
    computes("FULLY_CONNECTED", "uint8:uint8", rounding=twice, **LUCI_RATIOS),
)
_ARITHMETIC = (
    *LAYER_ARITHMETIC,
    computes("DEPTHWISE_CONV_2D", "int8:int8", is_symmetric=True, **LUCI_RATIOS),
    computes("ADD MUL MAX_POOL_2D", "int16:int16", is_symmetric=True),
    computes("AVERAGE_POOL_2D", "int8 int16", is_symmetric=True),
    computes("ADD", "int16", sum_shift=12),
    computes("MEAN", "int16", image_mean="divided result"),
    computes("MEAN", "uint8", image_mean="divided ratio"),
    computes("SOFTMAX", "int8:int8 uint8:uint8", curve="rounded float"),
    computes("QUANTIZE", "float32:int16", quantizing_type="float64"),
)
_BUILTINS: Table = {
    **each("EXPAND_DIMS IF RESHAPE SHAPE SQUEEZE WHILE"),
    **each("LOGICAL_AND LOGICAL_NOT LOGICAL_OR", takes("bool")),
    **each(
        """
        ABS COS ELU EXP FLOOR FLOOR_DIV GELU HARD_SWISH INSTANCE_NORM L2_POOL_2D
        LOCAL_RESPONSE_NORMALIZATION LOG NEG REDUCE_PROD RSQRT SIN SQRT SQUARE SQUARED_DIFFERENCE
        SUM TILE
        """,
        takes("float32"),
    ),
    **each(
        """
        BATCH_TO_SPACE_ND DEPTH_TO_SPACE L2_NORMALIZATION LEAKY_RELU LOGISTIC LOG_SOFTMAX MIRROR_PAD
        PADV2 RELU6 RELU_0_TO_1 RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR REVERSE_V2 SPACE_TO_BATCH_ND
        SPACE_TO_DEPTH TANH UNPACK
        """,
        takes("float32 uint8"),
    ),
    **each("MAXIMUM MINIMUM", takes("float32 uint8"), stored_values(0, 1)),
    **each("PRELU RELU SPLIT_V", takes("float32 uint8 int16")),
    **each("DIV SUB", takes(f"{_PLAIN} uint8"), ONE_TYPE),
    **each("EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL", takes(f"{_PLAIN} uint8")),
    **each("BROADCAST_TO REDUCE_MAX", takes("float32 bool")),
    "NOT_EQUAL": (takes(f"{_PLAIN} uint8 bool"),),
    "ADD": (takes(f"{_PLAIN} uint8 int16"), ONE_TYPE, symmetric(0, 1, OUTPUT)),
    "MUL": (takes(f"{_PLAIN} int16"), ONE_TYPE, symmetric(0, 1, OUTPUT)),
    "POW": (takes("float32 int32"),),
    "FLOOR_MOD": (takes(f"{_PLAIN} int8 int16"),),
    "ARG_MAX": (takes("float32 uint8"),),
    "CUMSUM": (takes(_PLAIN),),
    "CAST": (takes(f"{_PLAIN} int8 int16 uint8 uint16 uint32 uint64 bool"),),
    "FILL": (takes(f"{_PLAIN} int8 int16", 1),),
    "ONE_HOT": (takes("float32 uint8 int16", OUTPUT),),
    "SELECT": (takes("float32", 1),),
    "SELECT_V2": (takes(_PLAIN, 1),),
    "GATHER": (takes("float32"),),
    "PACK": (takes(f"{_PLAIN} int8 uint8 int16"),),
    "CONCATENATION": (takes(f"{_PLAIN} int8 uint8"), *JOINS),
    "PAD": (takes("float32 int8 uint8"), operand(1, "paddings", "int32")),
    "SLICE": (takes("float32 int8 uint8"), ranks(0, 4)),
    "SPLIT": (takes("float32 uint8", 1),),
    "STRIDED_SLICE": (takes(f"{_PLAIN} uint8 bool"), ranks(0, 5), _PLAIN_SLICE),
    "TRANSPOSE": (takes("float32 uint8 int64"), ranks(0, 5)),
    "DEQUANTIZE": (takes("int8 uint8 int16"),),
    "QUANTIZE": (
        pairs(
            OUTPUT,
            "results",
            float32="int8 uint8 int16",
            int8="int8 uint8",
            uint8="int8 uint8",
            int16="int8 int16 int32",
        ),
    ),
    "SOFTMAX": (takes("float32 int8 uint8"), *_SOFTMAX_OUTPUT),
    "AVERAGE_POOL_2D": (takes("float32 int8 uint8 int16"), *POOLS),
    "MAX_POOL_2D": (takes("float32 uint8 int16"), *POOLS),
    "MEAN": (
        *(takes("float32 uint8 int16"), symmetric(0, OUTPUT), operand(1, "axes", "int32")),
        when(
            "int16",
            refuses(
                lambda op: not _is_over_image(op),
                "on int16, but for axes 1 and 2 with keep_dims",
                "use that form, or float32",
            ),
        ),
        crashes(
            lambda op: op[0].type == "uint8" and not op.option("keep_dims"),
            "on uint8 without keep_dims",
            "set keep_dims, and reshape the result",
        ),
    ),
    "CONV_2D": (*_CONVOLUTION, by_channel(0), NO_GROUPS),
    "DEPTHWISE_CONV_2D": (*_CONVOLUTION, by_channel(3)),
    "TRANSPOSE_CONV": (
        pairs(1, "weights", 2, float32="float32", uint8="uint8", int16="int16 int8"),
        miscomputes(
            lambda op: (op[2].type, op[1].type) == ("int16", "int8"),
            "misreads int8 weights under an int16 input",
            "quantise the weights to int16",
        ),
    ),
    "FULLY_CONNECTED": (
        pairs(1, "weights", float32="float32 int4 uint4", uint8="uint8", int8="int8"),
        when("int8 uint8", refuses(lambda op: op[1].scale_count > 1, "by channel", ONE_SCALE)),
    ),
    "BATCH_MATMUL": (pairs(1, "weights", float32="float32"),),
    "SVDF": (pairs(1, "weights", float32="float32", int8="int8"),),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": (pairs(2, "weights", float32="float32"),),
    "GRU": (
        takes("float32"),
        departs(
            lambda op: op.option("return_sequences") or op[0].shape[1] > 1,
            "ignores return_sequences and time_major, and takes a batch of 1",
            ONE_IMAGE + ", time first, for the last state",
        ),
    ),
    "RMS_NORM": (takes("float32"), ranks(3, 4)),
    "ROPE": (
        takes("float32"),
        departs(
            lambda op: op[1].size > op[1].shape[-1],
            "uses the tables' first row for every position",
            "feed one token at a time",
        ),
    ),
}
LUCI = Target(
    "luci",
    "Samsung/ONE 4540b0c (2024-08-26), compiler/luci-interpreter; GRU, RMS_NORM, ROPE of 7c5ecc5",
    _BUILTINS,
    customs={},
    arithmetic=_ARITHMETIC,
    common=(READABLE,),
)
