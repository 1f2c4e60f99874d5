"""tflite-micro with CMSIS-NN's kernels: the rules that come on top of the portable ones'."""

from dataclasses import replace

import numpy as np

from circlet.targets.arithmetic import computes, in_float32, wide_by_bias
from circlet.targets.checks import (
    ONE_IMAGE,
    ONE_SCALE,
    RESHAPE,
    constant,
    operand,
    ranks,
    symmetric,
    takes,
)
from circlet.targets.forms import OUTPUT, Form
from circlet.targets.rules import Table, departs, each, miscomputes, refuses, when
from circlet.targets.tflite_micro import TFLITE_MICRO
from circlet.targets.tflite_micro.layers import LSTM_BIASES, LSTM_WEIGHTS, WIDE_BIASES
from circlet.targets.tflite_micro.tensors import exceeds_static_rank


def reverses_filter(op: Form) -> bool:
    """Whether an int8 TRANSPOSE_CONV runs as a convolution, and not row by row."""
    return op[2].shape[3] > 16 and max(op.option("stride_h"), op.option("stride_w")) <= 2


def is_pointwise(op: Form) -> bool:
    """Whether a FULLY_CONNECTED runs as a 1x1 convolution."""
    return op[0].type == op[1].type == "int8" and op.output.rank > 2 and op[1].shape[-1] % 4 == 0


def _by_rows(op: Form) -> bool:
    return op[2].type == "int8" and not reverses_filter(op)


def _skips_rows(op: Form) -> bool:
    gaps = op[1].shape[1] < op.option("stride_h") or op[1].shape[2] < op.option("stride_w")
    return op.option("padding") == "VALID" and gaps and op[2].shape[0] > 1


def _last_pixel_can_wrap(op: Form) -> bool:
    if op[2].type != "int64" or op.output.shape[1] * op.output.shape[2] % 2 == 0:
        return False
    weights = np.abs(op[1].values.astype(np.int64)).reshape(op[1].shape[0], -1)
    return bool(weights.sum(axis=1).max() << 15 >= 2**31)


_ARITHMETIC = (
    computes("CONV_2D", "int16:int8", rounding=wide_by_bias),
    computes("TRANSPOSE_CONV", "int8:int8 int16:int8", applies_activation=False),
    computes("UNIDIRECTIONAL_SEQUENCE_LSTM", "int8 int16", first_output="zero point"),
    computes("SVDF", "int8", ratio=in_float32, new_state="wrapped"),
)
_OWN: Table = {
    # The wheel, which is newer, has more types for these two.
    "CAST": (operand(OUTPUT, "results", "float32 int8 int16 int32 uint32"),),
    "RSQRT": (takes("float32 int8"),),
    "ADD": (symmetric(0, 1, OUTPUT),),
    **each("MAXIMUM MINIMUM", ranks(0, 4, 0, 1)),
    "BATCH_MATMUL": (ranks(2, 4, 0, 1),),
    **each(
        "PAD PADV2 TRANSPOSE",
        when("int8", departs(lambda op: op[0].rank > 4, "is wrong above rank 4", RESHAPE)),
    ),
    "CONV_2D": (
        symmetric(0, OUTPUT),
        miscomputes(
            lambda op: op[0].type == "int16" and op[0].shape[3] != op[1].shape[3],
            "computes int16 with groups wrongly",
            "use int8, or one convolution for each group",
        ),
        departs(
            _last_pixel_can_wrap,
            "sums the last pixel in 32 bits on a core without MVE, and these weights can wrap it",
            "give it an even number of pixels, or smaller weights",
        ),
    ),
    "DEPTHWISE_CONV_2D": (
        symmetric(0, OUTPUT),
        miscomputes(
            lambda op: (
                op[1].type == "int4" and op[0].shape[3] % 2 and op[1].shape[3] > op[0].shape[3]
            ),
            "misreads int4 weights with an odd number of input channels and a multiplier",
            "use int8 weights",
        ),
    ),
    "FULLY_CONNECTED": (
        *(symmetric(0, OUTPUT), ranks(2, 4, OUTPUT)),
        refuses(lambda op: op[1].zero_point, "with a zero point on its weights", "use none"),
        when("int16", refuses(lambda op: op[1].scale_count > 1, "on int16 by channel", ONE_SCALE)),
        refuses(  # a debug check wants the index of its scratch buffer to be at least 4
            lambda op: is_pointwise(op) and op[1].scale_count == 1 and op.earlier_scratch < 4,
            "on int8 by tensor, with an output above rank 2 and a depth divisible by 4",
            "quantise by channel, flatten the input, or build with NDEBUG",
        ),
        miscomputes(
            lambda op: (op[0].type, op[2].type) == ("int16", "int32"),
            "reads an int32 bias as int64",
            WIDE_BIASES,
        ),
    ),
    "SVDF": (
        miscomputes(
            lambda op: op[4].type == "int8" and op[4].zero_point,
            "ignores the zero point of an int8 state, and cores disagree",
            "use an int16 state, or a zero point of 0",
        ),
    ),
    "TRANSPOSE_CONV": (
        takes("float32 int8", 1),
        when("int16", refuses(lambda op: not op[3], "on int16 without a bias", "add one"), 2),
        miscomputes(
            lambda op: _by_rows(op) and op.padding(1, op.output) % op.option("stride_h"),
            "misplaces rows, as the top padding is no multiple of the stride",
            "build with CMSIS-NN 4a8f5b5d or later",
        ),
        miscomputes(
            lambda op: _by_rows(op) and _skips_rows(op),
            "computes a batch wrongly with VALID padding and a kernel below the stride",
            ONE_IMAGE,
        ),
    ),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": (constant("weights", *LSTM_WEIGHTS, *LSTM_BIASES),),
}
CMSIS_NN = replace(
    TFLITE_MICRO,
    name="cmsis-nn",
    source="tensorflow/tflite-micro 90b983c (2026-08-20), with ARM-software/CMSIS-NN 4ab83cc3",
    builtins={name: (*rules, *_OWN.get(name, ())) for name, rules in TFLITE_MICRO.builtins.items()},
    arithmetic=_ARITHMETIC,
    common=(*TFLITE_MICRO.common, refuses(exceeds_static_rank, "above rank 6", RESHAPE)),
)
