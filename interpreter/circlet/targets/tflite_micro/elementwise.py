"""Element-wise operators, normalisation and reductions."""

from collections.abc import Callable
from math import log2

from circlet.targets.checks import (
    APART,
    KEEPS_TYPE,
    NO_ACTIVATION,
    ONE_GRID,
    ONE_SCALE,
    ONE_TYPE,
    USUAL_OUTPUT,
    one_type,
    operand,
    output_zero_point,
    pairs,
    ranks,
    rescales,
    stored_values,
    symmetric,
    takes,
)
from circlet.targets.forms import OUTPUT, Form
from circlet.targets.rules import Rule, Table, departs, each, garbles, refuses, when
from circlet.targets.tflite_micro.tensors import has_scales

COARSER = "quantise the output more coarsely"
_FINER = "quantise the input more finely"
_WITHOUT_SCALES = "on integers without scales"
_UNSCALED = "store plain integers, without scales"


def scaled(*positions: int) -> Rule:
    return refuses(
        lambda op: any(
            op[at].type in ("int4", "int8", "int16")
            and not (has_scales(op[at]) and (op[at].scale or op[at].scale_count > 1))
            for at in positions
        ),
        _WITHOUT_SCALES,
        "quantise them",
    )


def _sums_in(bits: int, *positions: int) -> Rule:
    """The inputs are shifted up by `bits`, and the sum can only be scaled down."""
    return refuses(
        lambda op: 2 * max(op[at].scale for at in positions) >= 2**bits * op.output.scale > 0,
        f"with an output scale 2^{bits - 1} times finer than an input's",
        COARSER,
    )


def _is_near_power(scale: float, exponent: int) -> bool:
    return scale > 0 and abs(log2(scale) - exponent) < 1e-3


def _assumes_output(type: str, scale: float, zero_point: int) -> Rule:
    return departs(
        lambda op: op.output.type == type and op.output.grid != (scale, zero_point),
        "ignores the output's scale and zero point",
        USUAL_OUTPUT,
    )


def _needs_output(source: str, type: str, scale: float, zero_point: int, slack: float = 0) -> Rule:
    def is_unusual(op: Form) -> bool:
        is_off = abs(op.output.scale / scale - 1) > slack or op.output.zero_point != zero_point
        return op.output.type == type and is_off

    form = f"with an {type} output other than scale {scale:g}, zero point {zero_point}"
    return when(source, refuses(is_unusual, form, USUAL_OUTPUT))


def wraps(terms: Callable[[Form], int], **most: int) -> Rule:
    """For each type, the most terms that a 32-bit total is sure to hold."""
    return departs(
        lambda op: op[0].type in most and terms(op) > most[op[0].type],
        "can wrap its 32-bit total",
        "add fewer values at a time",
    )


def _depth(op: Form) -> int:
    return op[0].shape[-1]


def _summed_length(op: Form) -> int:
    return op[0].shape[op[1].values[0]] if op[1].is_constant else max(op[0].shape)


CLAMPS_ONLY = when(
    "float32",
    departs(lambda op: op.activation in ("TANH", "SIGN_BIT"), "ignores the activation", APART),
    OUTPUT,
)
NEEDS_SCALES = when(
    "int8 int16", garbles(lambda op: not op[0].scale, _WITHOUT_SCALES, "quantise them")
)
_PLAIN_INT32 = when(
    "int32",
    refuses(lambda op: has_scales(op[0]) or has_scales(op[1]), "on int32 with scales", _UNSCALED),
)
_FLOAT = takes("float32"), KEEPS_TYPE
_FLOAT_OR_INT8 = takes("float32 int8"), KEEPS_TYPE
_FLOAT_OR_QUANTIZED = takes("float32 int8 int16"), KEEPS_TYPE
_ARITHMETIC = takes("float32 int32 int8 int16"), ONE_TYPE, CLAMPS_ONLY
_SUM = (
    *(*_ARITHMETIC, _PLAIN_INT32, scaled(0, 1, OUTPUT)),
    *(when("int8", _sums_in(20, 0, 1)), when("int16", _sums_in(15, 0, 1))),
)
_RUNNING_SUM = (
    *(*_FLOAT_OR_INT8, scaled(0, OUTPUT), _sums_in(20, 0)),
    departs(
        lambda op: op[0].zero_point,
        "takes the zero point off once too often",
        "use ADD, or a zero point of 0",
    ),
)
_COMPARISON = (
    one_type(0, 1),
    when("int8", scaled(0, 1)),
    when(
        "int8",
        refuses(lambda op: max(op[0].scale, op[1].scale) >= 1, "on a scale of 1 or more", _FINER),
    ),
)
_CURVE = (
    *(*_FLOAT_OR_QUANTIZED, symmetric(0, OUTPUT)),
    when(
        "int16",
        refuses(
            lambda op: not _is_near_power(op.output.scale, -15),
            "with an int16 output whose scale is not 2^-15",
            USUAL_OUTPUT,
        ),
    ),
    when(
        "int16",
        refuses(lambda op: op[0].scale * 3 * 4096 >= 32768, "on a scale of 8/3 or more", _FINER),
    ),
    when("int8", departs(lambda op: op[0].scale >= 8, "gives -128 for a real 0", _FINER)),
)
_AXES = operand(1, "axes", "int32")

TABLE: Table = {
    **each("CEIL COS EXP FLOOR LOG NEG ROUND SIN SQRT SQUARE", *_FLOAT),
    **each("FLOOR_DIV FLOOR_MOD", takes("float32"), ONE_TYPE),
    **each("LOGICAL_AND LOGICAL_NOT LOGICAL_OR", takes("bool")),
    "ABS": (*_FLOAT_OR_QUANTIZED, when("int8", scaled(0, OUTPUT)), symmetric(0, OUTPUT)),
    "RSQRT": (
        *(*_FLOAT_OR_QUANTIZED, when("int8", scaled(0, OUTPUT)), symmetric(0, OUTPUT)),
        departs(lambda op: 0 < op[0].scale ** 0.5 * op.output.scale < 2**-31, "can wrap", COARSER),
    ),
    "ADD": (
        *_SUM,
        when("int32", departs(lambda op: op.activation != "NONE", "ignores the activation", APART)),
    ),
    "SUB": _SUM,
    "MUL": (
        *(takes("float32 int32 int8 int16"), one_type(0, 1), symmetric(0, 1, OUTPUT)),
        *(CLAMPS_ONLY, NEEDS_SCALES),
        garbles(lambda op: op[0].type != op.output.type, "to another type", "add a QUANTIZE"),
    ),
    "DIV": (
        *(takes("float32 int32 int8"), ONE_TYPE, _PLAIN_INT32, CLAMPS_ONLY, NEEDS_SCALES),
        when(
            "int8",
            departs(
                lambda op: 2 * op[0].scale < 255 * op[1].scale * op.output.scale,
                "can give noise for a quotient below half a step",
                "divide in float32",
            ),
        ),
    ),
    "SQUARED_DIFFERENCE": (*_ARITHMETIC, scaled(0, 1), symmetric(0, 1, OUTPUT)),
    **each(
        "MAXIMUM MINIMUM", takes("float32 int8 int16 int32 int64"), ONE_TYPE, stored_values(0, 1)
    ),
    "SELECT_V2": (takes("float32 int8 int16", 1), one_type(1, 2, OUTPUT), stored_values(1, 2)),
    "ADD_N": (
        *(*_RUNNING_SUM, wraps(lambda op: len(op.inputs), int8=32)),
        refuses(lambda op: len(op.inputs) < 2, "with one input", "leave it out"),
        refuses(
            lambda op: len({each.grid for each in op.inputs}) > 1,
            "on inputs that are quantised differently",
            "use ADD",
        ),
    ),
    "CUMSUM": (*_RUNNING_SUM, _AXES, wraps(_summed_length, int8=32)),
    **each("EQUAL NOT_EQUAL", takes("float32 int8 int32 int64 bool"), *_COMPARISON),
    **each("GREATER_EQUAL LESS LESS_EQUAL", takes("float32 int8 int32 int64"), *_COMPARISON),
    "GREATER": (
        *(takes("float32 int8 int16 int32 int64"), *_COMPARISON),
        when("int16", departs(lambda op: True, "never sets its scaling for int16", "use int8")),
    ),
    "CAST": (
        takes("float32 int8 int16 int32 uint32 bool"),
        operand(OUTPUT, "results", "float32 int8 int16 int32 uint32 bool"),
    ),
    "QUANTIZE": (
        pairs(
            OUTPUT,
            "results",
            float32="int8 int16",
            int8="int8 uint8 int16 int32",
            uint8="int8",
            int16="int8 int16 int32",
            int32="int8 int16",
        ),
        scaled(OUTPUT),
        refuses(lambda op: op.output.scale_count > 1, "with scales by channel", ONE_SCALE),
    ),
    "DEQUANTIZE": (
        *(takes("int8 uint8 int16"), operand(OUTPUT, "results", "float32")),
        departs(lambda op: op[0].scale_count > 1, "takes the first scale for all", ONE_SCALE),
    ),
    "ELU": _FLOAT_OR_INT8,
    "HARD_SWISH": (
        *_FLOAT_OR_INT8,
        refuses(
            lambda op: op[0].scale >= 128 * op.output.scale > 0,
            "with an output scale 128 times finer than the input's",
            COARSER,
        ),
        departs(lambda op: op[0].scale < op.output.scale / 256, "can be a step off", ONE_GRID),
    ),
    "RELU": (*_FLOAT_OR_QUANTIZED, NEEDS_SCALES, symmetric(0, OUTPUT)),
    "RELU6": (*_FLOAT_OR_QUANTIZED, NEEDS_SCALES, stored_values(0)),
    "LEAKY_RELU": (*_FLOAT_OR_QUANTIZED, NEEDS_SCALES),
    "PRELU": (
        *(pairs(1, "slopes", float32="float32", int8="int8", int16="int8"), KEEPS_TYPE),
        when("float32", ranks(0, 4, 0, 1)),
    ),
    "LOGISTIC": (*_CURVE, output_zero_point("int8", -128), _assumes_output("int8", 1 / 256, -128)),
    "TANH": (*_CURVE, _assumes_output("int8", 1 / 128, 0)),
    "SOFTMAX": (
        pairs(OUTPUT, "results", float32="float32", int8="int8 int16", int16="int16"),
        symmetric(0),
        _needs_output("int8", "int8", 1 / 256, -128),
        _needs_output("int8", "int16", 1 / 65536, -32768, 1e-3),
        _needs_output("int16", "int16", 1 / 32768, 0, 1e-3),
        when(
            "int8",
            refuses(
                lambda op: op[0].scale * op.option("beta") <= 2**-26,
                "with beta times the scale at most 2^-26",
                "use a positive beta",
            ),
        ),
        when(
            "int8",
            departs(
                lambda op: op[0].shape[-1] >= 512,
                "can fail on a row of 512 or more near-equal values",
                "end the model before it",
            ),
        ),
        when(
            "int16",
            departs(
                lambda op: op[0].scale * op.option("beta") > 2.5,
                "wraps for a logit far below the peak",
                _FINER,
            ),
        ),
    ),
    "LOG_SOFTMAX": (
        *_FLOAT_OR_INT8,
        _needs_output("int8", "int8", 1 / 16, 127),
        wraps(_depth, int8=4095),
    ),
    "L2_NORMALIZATION": (
        *(*_FLOAT_OR_INT8, ranks(0, 4), NO_ACTIVATION, wraps(_depth, int8=2**15)),
        _assumes_output("int8", 1 / 128, 0),
    ),
    **each(
        "MEAN SUM",
        *(*_FLOAT_OR_QUANTIZED, _AXES, NEEDS_SCALES),
        wraps(lambda op: op[0].size // max(op.output.size, 1), int8=2**23, int16=2**16),
        when(
            "int8 int16",
            departs(lambda op: not op[0].size, "gives no real 0 for no values", "leave it out"),
        ),
    ),
    **each(
        "REDUCE_MAX REDUCE_MIN",
        *(*_FLOAT_OR_INT8, _AXES),
        refuses(lambda op: rescales(op, 0), "that rescales", ONE_GRID),
    ),
    "REDUCE_ALL": (takes("bool"), _AXES),
    **each("ARG_MAX ARG_MIN", takes("float32 int8"), _AXES, operand(OUTPUT, "results", "int32")),
}
