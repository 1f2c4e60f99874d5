"""Convolutions, matrix products, recurrent cells, pooling and resizing."""

from circlet.targets.checks import (
    KEEPS_TYPE,
    ONE_SCALE,
    POOLS_STORED_VALUES,
    constant,
    one_type,
    operand,
    pairs,
    ranks,
    symmetric,
    takes,
)
from circlet.targets.forms import OUTPUT, Form
from circlet.targets.rules import Rule, Table, departs, garbles, refuses, when
from circlet.targets.tflite_micro.elementwise import (
    CLAMPS_ONLY,
    COARSER,
    NEEDS_SCALES,
    scaled,
    wraps,
)

LSTM_WEIGHTS, LSTM_BIASES = range(1, 9), range(12, 16)
WIDE_BIASES = "convert with int64 biases"
_PLAIN_LSTM = "export a plain LSTM with four gates"
_ZERO_BIAS = "add a bias of zeros"
_BIAS_SCALE = "give the bias the product of the other two scales"


def _wide_bias(at: int, source: int = 0) -> Rule:
    rule = departs(lambda op: op[at].type == "int32", "reads an int32 bias as int64", WIDE_BIASES)
    return when("int16", rule, source)


def _ignores_zero_points(source: int) -> Rule:
    return departs(
        lambda op: op[source].type == "int16" and (op[source].zero_point or op.output.zero_point),
        "ignores the zero points of int16",
        "quantise int16 symmetrically",
    )


def _without(positions: tuple[int, ...], part: str) -> Rule:
    return refuses(lambda op: any(op[at] for at in positions), f"with {part}", _PLAIN_LSTM)


def _has_odd_bias_scale(op: Form) -> bool:
    gap = abs(op[0].scale * op[1].scale - op[2].scale)
    return bool(op[2]) and op[1].scale_count == 1 and gap > 0.02 * op.output.scale


def _window_size(op: Form) -> int:
    _, height, width, _ = op[0].shape
    return int(min(op.option("filter_height"), height) * min(op.option("filter_width"), width))


def _reads_past_image(op: Form) -> bool:
    """It steps through the input in 1/1024 of a pixel, and the error adds up."""
    for size, length in zip(op[0].shape[1:3], op.output.shape[1:3], strict=True):
        gaps = int(op.option("align_corners") and length > 1)
        step = (1024 * (size - gaps) + (length - gaps) // 2) // (length - gaps)
        start = step // 2 - 512 if op.option("half_pixel_centers") else 0
        if (start + step * (length - 1)) // 1024 >= size:
            return True
    return False


_LAYER = (
    pairs(1, "weights", float32="float32", int8="int8 int4", int16="int8"),
    *(KEEPS_TYPE, CLAMPS_ONLY, NEEDS_SCALES),
    when(
        "int16",
        departs(
            lambda op: op[0].scale * op[1].scale >= 128 * op.output.scale,
            "can wrap as it scales its sums up",
            COARSER,
        ),
    ),
)
_CONVOLUTION = (*_LAYER, when("int8 int16", scaled(0, 1)), _ignores_zero_points(0))
_POOLING = takes("float32 int8 int16"), KEEPS_TYPE, POOLS_STORED_VALUES, CLAMPS_ONLY
_SIZE = constant("sizes", 1), operand(1, "sizes", "int32")

TABLE: Table = {
    "CONV_2D": (*_CONVOLUTION, when("int16", operand(2, "biases", "int32 int64"))),
    "DEPTHWISE_CONV_2D": (
        *(*_CONVOLUTION, _wide_bias(2)),
        refuses(
            lambda op: len(op.inputs) == 3 and not op[2], "with its bias marked absent", _ZERO_BIAS
        ),
        departs(
            lambda op: op.option("depth_multiplier") * op[0].shape[3] != op[1].shape[3],
            "trusts a depth_multiplier that is not the filter's",
            "export the model again",
        ),
    ),
    "FULLY_CONNECTED": (
        *_LAYER,
        when(
            "int8 int16",
            departs(
                lambda op: op[1].zero_point,
                "fails a debug check on the weights' zero point",
                "use none",
            ),
        ),
        when(
            "int8",
            refuses(
                lambda op: op[1].type == "int4" and op[1].scale_count > 1,
                "with int4 weights by channel",
                ONE_SCALE,
            ),
        ),
        when("int8 int16", refuses(_has_odd_bias_scale, "with such a bias scale", _BIAS_SCALE)),
        garbles(
            lambda op: op.option("weights_format", "DEFAULT") != "DEFAULT",
            "with shuffled weights",
            "export without shuffling",
        ),
    ),
    "TRANSPOSE_CONV": (
        pairs(1, "weights", 2, float32="float32", int8="int8", int16="int8 int16"),
        garbles(lambda op: op[1].type == "int16", "with int16 weights", "use int8"),
        when(
            "int16", refuses(lambda op: op[1].scale_count > 1, "with int16 weights", "use int8"), 1
        ),
        _ignores_zero_points(2),
        *(one_type(2, OUTPUT), CLAMPS_ONLY, when("int8 int16", scaled(1, 2), 2), _wide_bias(3, 2)),
    ),
    "BATCH_MATMUL": (
        pairs(1, "weights", float32="float32", int8="int8", int16="int16"),
        *(KEEPS_TYPE, ranks(2, 5, 0, 1), NEEDS_SCALES, symmetric(0, 1, OUTPUT)),
        departs(lambda op: op[1].scale_count > 1, "takes the first scale for all", ONE_SCALE),
    ),
    "EMBEDDING_LOOKUP": (
        pairs(OUTPUT, "results", 1, float32="float32", int8="int8 float32"),
        *(operand(0, "indices", "int32"), ranks(1, 1, 0)),
        refuses(lambda op: op[1].rank < 2, "on a vector", "give the table a second axis"),
        when(
            "float32",
            refuses(lambda op: op[1].zero_point, "with a zero point on its table", "use none"),
            OUTPUT,
        ),
        when(
            "float32",
            departs(lambda op: op[1].scale_count > 1, "takes the first scale for all", ONE_SCALE),
            OUTPUT,
        ),
    ),
    "SVDF": (
        *(pairs(1, "weights", float32="float32", int8="int8"), KEEPS_TYPE, one_type(2, 4)),
        refuses(lambda op: not op[3], "without a bias", _ZERO_BIAS),
        when(
            "int8",
            refuses(
                lambda op: op[3] and abs(op[3].scale - op[4].scale * op[2].scale) >= 1e-5,
                "with such a bias scale",
                _BIAS_SCALE,
            ),
        ),
    ),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": (
        pairs(2, "weights", float32="float32 int8 uint8", int8="int8", int16="int8"),
        garbles(
            lambda op: op[0].type == "float32" != op[2].type,
            "on float32 with quantised weights",
            "export in float32, or quantise the activations too",
        ),
        *(one_type(0, 18, OUTPUT), one_type(*LSTM_WEIGHTS), one_type(*LSTM_BIASES), ranks(3, 3)),
        refuses(lambda op: len(op.inputs) != 24, "with 20 inputs", "export the model again"),
        refuses(lambda op: not op[1], "with a coupled input gate", _PLAIN_LSTM),
        refuses(lambda op: op[6].rank != 2, "with diagonal weights", _PLAIN_LSTM),
        _without((9, 10, 11), "peepholes"),
        _without((16, 17), "a projection"),
        _without((20, 21, 22, 23), "layer normalisation"),
        _wide_bias(13),
        departs(
            lambda op: op.activation != "TANH",
            "does not apply an activation other than TANH as LiteRT and circlet do",
            "use TANH",
        ),
        departs(
            lambda op: any(op[at].scale_count > 1 for at in LSTM_WEIGHTS),
            "does not read a scale for each row",
            ONE_SCALE,
        ),
    ),
    "MAX_POOL_2D": _POOLING,
    "AVERAGE_POOL_2D": (*_POOLING, wraps(_window_size, int8=2**24, int16=2**16)),
    "L2_POOL_2D": (takes("float32"), KEEPS_TYPE, CLAMPS_ONLY),
    "RESIZE_BILINEAR": (
        *(takes("float32 int8"), *_SIZE),
        when("int8", departs(_reads_past_image, "reads past the image", "enlarge in two steps")),
    ),
    "RESIZE_NEAREST_NEIGHBOR": (takes("float32 int8 int16"), *_SIZE),
}
