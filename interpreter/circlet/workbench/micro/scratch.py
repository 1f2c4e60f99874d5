"""The working memory that tflite-micro's reference kernels ask for, in their order."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

from circlet.errors import ModelError
from circlet.model import Operator, Shape, read_flexbuffer_map
from circlet.targets import find_target

_WORD = 4  # an int, an int32 or a float
_POINTER = 8
_DEPENDS_ON_BUILD = ("ethos-u", "TFLM_DECODE")


class Operand(NamedTuple):
    type: str
    shape: Shape
    width: int  # of an element, in bytes; 0 for a type that tflite-micro lacks

    @property
    def size(self) -> int:
        return prod(self.shape)


def scratch_sizes(
    operator: Operator, inputs: Sequence[Operand], outputs: Sequence[Operand]
) -> list[int] | None:
    """In bytes, or None where that is not known."""
    if not find_target("tflite-micro").has(operator) or operator.name in _DEPENDS_ON_BUILD:
        return None
    try:
        return _sizes(operator, inputs, outputs)
    except (ModelError, LookupError, AttributeError, TypeError, ValueError, ArithmeticError):
        return None  # a faulty operator, which lacks an input, a dimension or an option


def _sizes(operator: Operator, inputs: Sequence[Operand], outputs: Sequence[Operand]) -> list[int]:
    match operator.name:
        case "CONV_2D" | "DEPTHWISE_CONV_2D" | "FULLY_CONNECTED" if inputs[1].type == "int4":
            return [inputs[1].size]  # unpacked
        case "TRANSPOSE_CONV":
            return _transpose_conv(inputs, outputs[0])
        case "ADD_N":
            return [_POINTER * len(inputs)]
        case "MIRROR_PAD":
            return [_WORD * len(inputs[0].shape)] * 2
        case "MEAN" | "SUM" if inputs[0].type in ("int8", "int16"):
            return [_WORD * outputs[0].size, *_reduction(inputs)]
        case "MEAN" | "SUM" | "REDUCE_MAX" | "REDUCE_MIN" | "REDUCE_ALL":
            return _reduction(inputs)
        case "SVDF":
            filters = _WORD * inputs[0].shape[0] * inputs[1].shape[0]
            return [filters, _WORD * outputs[0].size] if inputs[0].type == "int8" else [filters]
        case "UNIDIRECTIONAL_SEQUENCE_LSTM":
            return [inputs[18].size * inputs[19].width] * 4  # shaped and typed as the two states
        case "SignalRfft":
            length = read_flexbuffer_map(operator.custom_options)["fft_length"]
            return [int(length) * inputs[0].width]
        case "TFLite_Detection_PostProcess":
            return _detection(operator, inputs)
    return []


def _reduction(inputs: Sequence[Operand]) -> list[int]:
    return [_WORD * len(inputs[0].shape), _WORD * inputs[1].size]


def _transpose_conv(inputs: Sequence[Operand], output: Operand) -> list[int]:
    if inputs[2].type == "int16":
        widened = [8 * bias.size for bias in inputs[3:] if bias.type == "int16"]
        return [8 * output.size, *widened]
    return [_WORD * output.size] if inputs[2].type == "int8" else []


def _detection(operator: Operator, inputs: Sequence[Operand]) -> list[int]:
    options = read_flexbuffer_map(operator.custom_options)
    most, classes = int(options["max_detections"]), int(options["num_classes"])
    boxes, scores = inputs[0].shape[1], inputs[1].shape[2]
    words_a_box = (4, scores, 1, 1, most, most, 1, most, max(classes, most), min(boxes, most))
    return [boxes, *(_WORD * boxes * words for words in words_a_box)]
