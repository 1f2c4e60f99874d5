"""tflite-micro with CMSIS-NN's kernels: what differs from the portable ones."""

from circlet.targets.forms import Form
from circlet.targets.rules import Table, Target, miscomputes
from circlet.targets.tflite_micro import TFLITE_MICRO


def reverses_filter(op: Form) -> bool:
    """Whether an int8 TRANSPOSE_CONV runs as a convolution, and not row by row."""
    return op[2].shape[3] > 16 and max(op.option("stride_h"), op.option("stride_w")) <= 2


def _by_rows(op: Form) -> bool:
    return op[2].type == "int8" and not reverses_filter(op)


def _splits_a_stride(op: Form) -> bool:
    height, taps, stride = op.output.shape[1], op[1].shape[1], op.option("stride_h")
    padding = max((height - 1) // stride * stride + taps - height, 0) // 2
    return op.option("padding") == "SAME" and padding % stride != 0


def _skips_rows(op: Form) -> bool:
    gaps = op[1].shape[1] < op.option("stride_h") or op[1].shape[2] < op.option("stride_w")
    return op.option("padding") == "VALID" and gaps and op[2].shape[0] > 1


_OWN: Table = {
    "CONV_2D": (
        miscomputes(
            lambda op: op[0].type == "int16" and op[0].shape[3] != op[1].shape[3],
            "int16 with groups is computed wrongly",
            "use int8, or one convolution for each group",
        ),
    ),
    "DEPTHWISE_CONV_2D": (
        miscomputes(
            lambda op: (
                op[1].type == "int4" and op[0].shape[3] % 2 and op[1].shape[3] > op[0].shape[3]
            ),
            "int4 weights with an odd number of input channels and a multiplier are misread",
            "use int8 weights",
        ),
    ),
    "FULLY_CONNECTED": (
        miscomputes(
            lambda op: (op[0].type, op[2].type) == ("int16", "int32"),
            "an int32 bias is read as int64",
            "convert with int64 biases",
        ),
    ),
    "SVDF": (
        miscomputes(
            lambda op: op[4].type == "int8" and op[4].zero_point,
            "the zero point of an int8 state is ignored, and cores disagree",
            "use an int16 state, or a zero point of 0",
        ),
    ),
    "TRANSPOSE_CONV": (
        miscomputes(
            lambda op: _by_rows(op) and _splits_a_stride(op),
            "rows are misplaced, as the top padding is no multiple of the stride",
            "build with CMSIS-NN 4a8f5b5d or later",
        ),
        miscomputes(
            lambda op: _by_rows(op) and _skips_rows(op),
            "a batch is computed wrongly with VALID padding and a kernel below the stride",
            "export with a batch of 1",
        ),
    ),
}
CMSIS_NN = Target(
    "cmsis-nn",
    f"{TFLITE_MICRO.source}, with ARM-software/CMSIS-NN 4ab83cc3",
    {**TFLITE_MICRO.builtins, **_OWN},
    TFLITE_MICRO.customs,
)
