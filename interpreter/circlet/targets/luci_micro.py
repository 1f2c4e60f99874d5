"""ONE's onert-micro/luci-interpreter: pal/mcu's operators, with pal/cmsisnn's integer layers."""

from circlet.targets.arithmetic import LUCI_RATIOS, computes
from circlet.targets.checks import (
    KEEPS_TYPE,
    ONE_IMAGE,
    ONE_SCALE,
    ONE_TYPE,
    READABLE,
    constant,
    operand,
    pairs,
    symmetric,
    takes,
)
from circlet.targets.forms import OUTPUT, Form
from circlet.targets.luci import JOINS, LAYER_ARITHMETIC, NO_GROUPS, POOLS, by_channel
from circlet.targets.rules import Table, Target, departs, each, miscomputes, refuses, when


def _runs_in_place(op: Form) -> bool:
    """Its loader reuses an input where no operand has a second reader or leaves the graph."""
    if not op.subgraph:
        return False
    reads = [index for operator in op.subgraph.operators for index in operator.inputs]
    moving = [each.spec.index for each in op.operands if not each.is_constant]
    return all(reads.count(index) <= 1 and index not in op.subgraph.outputs for index in moving)


_PLAIN = "float32 int32 int64"
_ADD_AND_MUL = (
    *(takes(f"{_PLAIN} int8 int16"), ONE_TYPE, symmetric(0, 1, OUTPUT)),
    when(
        "int8 int16",
        refuses(
            lambda op: not op[0].size == op[1].size == op.output.size,
            "that broadcasts quantised values",
            "give both inputs one shape",
        ),
    ),
)

_ARITHMETIC = (
    *LAYER_ARITHMETIC,
    computes("FULLY_CONNECTED", "int16:int8", is_symmetric=True, **LUCI_RATIOS),
    computes("FULLY_CONNECTED", "float32:int8", is_hybrid=False),
    computes("ADD MUL AVERAGE_POOL_2D MAX_POOL_2D", "int8:int8 int16:int16", is_symmetric=True),
    computes("LOGISTIC", "int8", curve="truncated float"),
    computes("UNIDIRECTIONAL_SEQUENCE_LSTM", "int8", first_output="stored zero"),
)
_BUILTINS: Table = {
    **each("EXPAND_DIMS RESHAPE SHAPE SQUEEZE WHILE"),
    **each("LOGICAL_AND LOGICAL_NOT LOGICAL_OR", takes("bool")),
    **each(
        """
        ABS ADD_N ARG_MAX ARG_MIN BATCH_TO_SPACE_ND CEIL COS DEPTH_TO_SPACE DIV ELU EXP FLOOR
        FLOOR_DIV FLOOR_MOD GATHER_ND L2_NORMALIZATION L2_POOL_2D LEAKY_RELU LOG LOG_SOFTMAX MAXIMUM
        MEAN MINIMUM MIRROR_PAD NEG PRELU REDUCE_MAX RELU RELU6 RESIZE_NEAREST_NEIGHBOR ROUND RSQRT
        SIN SPACE_TO_BATCH_ND SPACE_TO_DEPTH SQRT SQUARE SQUARED_DIFFERENCE SUM UNPACK ZEROS_LIKE
        """,
        takes("float32"),
    ),
    **each("EQUAL GREATER GREATER_EQUAL LESS_EQUAL NOT_EQUAL REDUCE_PROD", takes(_PLAIN)),
    **each("LESS SUB", takes(f"{_PLAIN} uint8")),
    **each("RESIZE_BILINEAR TRANSPOSE", takes("float32 uint8")),
    **each("SOFTMAX TANH", takes("float32 int8 int16"), KEEPS_TYPE),
    **each("CAST SPLIT_V", takes("float32 int8 int16 int32")),
    **each("DEPTHWISE_CONV_2D SVDF", pairs(1, "weights", float32="float32")),
    **each("PAD PADV2", takes("float32"), constant("paddings", 1), operand(1, "paddings", "int32")),
    "SPLIT": (takes("float32 int8 int16 int32", 1),),
    "LOGISTIC": (takes("float32 int8"),),
    "SELECT_V2": (takes("float32", 1),),
    "FILL": (takes("float32 uint8 int32", 1),),
    "GATHER": (takes("float32 int8 int32"),),
    "PACK": (takes(f"{_PLAIN} int8 uint8"),),
    "CONCATENATION": (takes(f"{_PLAIN} int8"), *JOINS),
    "SLICE": (takes("float32 int8 uint8 int16"),),
    "STRIDED_SLICE": (takes("float32 int8 uint8 int32"),),
    "DEQUANTIZE": (takes("int8 uint8 int16"),),
    "QUANTIZE": (pairs(OUTPUT, "results", float32="int8 uint8 int16"),),
    "MUL": _ADD_AND_MUL,
    "ADD": (
        *_ADD_AND_MUL,
        when(
            "int8 int16",
            refuses(_runs_in_place, "on quantised values in place", "use ONE's later onert-micro"),
        ),
    ),
    **each(
        "AVERAGE_POOL_2D MAX_POOL_2D",
        *(takes("float32 int8 int16"), *POOLS),
        miscomputes(
            lambda op: op[0].type in ("int8", "int16") and op[0].shape[0] > 1,
            "computes only the first image of a quantised batch",
            ONE_IMAGE,
        ),
    ),
    "CONV_2D": (
        pairs(1, "weights", float32="float32", uint8="uint8", int8="int8"),
        *(by_channel(0), NO_GROUPS, constant("weights", 1)),
    ),
    "TRANSPOSE_CONV": (pairs(1, "weights", 2, float32="float32"),),
    "FULLY_CONNECTED": (
        pairs(1, "weights", float32="float32 int8", uint8="uint8", int8="int8", int16="int8"),
        miscomputes(
            lambda op: op[0].type != "float32" and op[1].scale_count > 1,
            "takes the first channel's scale and zero point for all",
            ONE_SCALE,
        ),
    ),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": (
        pairs(2, "weights", float32="float32", int8="int8"),
        departs(
            lambda op: op[0].type == "float32",
            "does not carry a float state from run to run as circlet does",
            "compare only the first run",
        ),
    ),
}
LUCI_MICRO = Target(
    "luci-micro",
    "Samsung/ONE 4540b0c (2024-08-26), onert-micro/luci-interpreter",
    _BUILTINS,
    customs=each("BroadcastTo"),
    arithmetic=_ARITHMETIC,
    common=(READABLE,),
)
