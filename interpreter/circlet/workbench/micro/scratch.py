"""The working memory that tflite-micro's kernels ask for, in their order."""

from circlet.targets import find_target
from circlet.targets.forms import Form
from circlet.targets.rules import MALFORMED
from circlet.workbench.micro.builds import WORD, Build
from circlet.workbench.micro.cmsis_nn import cmsis_nn_scratch
from circlet.workbench.micro.tensors import width

_DEPENDS_ON_BUILD = ("ethos-u", "TFLM_DECODE")


def scratch_sizes(op: Form, build: Build) -> list[int] | None:
    """In bytes, or None where that is not known."""
    if not find_target("tflite-micro").has(op.operator) or op.name in _DEPENDS_ON_BUILD:
        return None
    try:
        own = cmsis_nn_scratch(op, build.has_mve) if build.has_cmsis_nn else None
        return _portable(op, build) if own is None else own
    except MALFORMED:
        return None


def _portable(op: Form, build: Build) -> list[int]:
    match op.name:
        case "CONV_2D" | "DEPTHWISE_CONV_2D" | "FULLY_CONNECTED" if op.inputs[1].type == "int4":
            return [op[1].size]  # unpacked
        case "TRANSPOSE_CONV":
            return _transpose_conv(op)
        case "ADD_N":
            return [build.pointer * len(op.inputs)]
        case "MIRROR_PAD":
            return [WORD * op[0].rank] * 2
        case "MEAN" | "SUM" if op[0].type in ("int8", "int16"):
            return [WORD * op.output.size, *_reduction(op)]
        case "MEAN" | "SUM" | "REDUCE_MAX" | "REDUCE_MIN" | "REDUCE_ALL":
            return _reduction(op)
        case "SVDF":
            filters = WORD * op[0].shape[0] * op.inputs[1].shape[0]
            return [filters, WORD * op.output.size] if op[0].type == "int8" else [filters]
        case "UNIDIRECTIONAL_SEQUENCE_LSTM":
            return [op[18].size * width(op.inputs[19])] * 4  # shaped and typed as the two states
        case "SignalRfft":
            return [int(op.option("fft_length", None)) * width(op[0])]
        case "TFLite_Detection_PostProcess":
            return _detection(op)
    return []


def _reduction(op: Form) -> list[int]:
    return [WORD * op[0].rank, WORD * op.inputs[1].size]


def _transpose_conv(op: Form) -> list[int]:
    if op[2].type == "int16":
        return [8 * op.output.size, *([8 * op[3].size] if op[3].type == "int16" else [])]
    return [WORD * op.output.size] if op[2].type == "int8" else []


def _detection(op: Form) -> list[int]:
    most, classes = (int(op.option(name, None)) for name in ("max_detections", "num_classes"))
    boxes, scores = op[0].shape[1], op[1].shape[2]
    words_a_box = (4, scores, 1, 1, most, most, 1, most, max(classes, most), min(boxes, most))
    return [boxes, *(WORD * boxes * words for words in words_a_box)]
