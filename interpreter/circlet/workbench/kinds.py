"""What a tensor's values stand for, as far as the graph tells, and so which figures suit them."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from enum import Enum

from circlet.data.shapes import long_axes
from circlet.model import Operator, Subgraph, TensorSpec


class Kind(Enum):
    NUMBERS = "numbers"  # which may be logits, if labels or classes say so
    SCORES = "scores"  # one for each class, along the last axis
    INDICES = "indices"  # such as a mask's classes, or truth values: only equal or not
    PICKED = "values of selected items, such as detections"  # a position is a rank, not a class


_MADE_BY = {  # by the output's position
    "SOFTMAX": [Kind.SCORES],
    "LOG_SOFTMAX": [Kind.SCORES],
    **{name: [Kind.INDICES] for name in ("ARG_MAX", "ARG_MIN", "WHERE", "MULTINOMIAL")},
    **{name: [Kind.PICKED, Kind.INDICES] for name in ("TOPK_V2", "UNIQUE")},
    "NON_MAX_SUPPRESSION_V4": [Kind.INDICES, Kind.PICKED],
    "NON_MAX_SUPPRESSION_V5": [Kind.INDICES, Kind.PICKED, Kind.PICKED],
    "TFLite_Detection_PostProcess": [Kind.PICKED, Kind.INDICES, Kind.PICKED, Kind.PICKED],
    "FlexCombinedNonMaxSuppression": [Kind.PICKED, Kind.PICKED, Kind.INDICES, Kind.PICKED],
}
CONVERSIONS = ("CAST", "DEQUANTIZE", "QUANTIZE", "EXPAND_DIMS", "RESHAPE", "SQUEEZE")
_LAYERS = ("BATCH_MATMUL", "CONV_2D", "FULLY_CONNECTED")  # they make something new


def tensor_kinds(graph: Subgraph) -> Mapping[int, Kind]:
    """By tensor index."""
    kinds: dict[int, Kind] = defaultdict(lambda: Kind.NUMBERS)
    for operator in graph.operators:
        for position, index in enumerate(operator.outputs):
            known = _MADE_BY.get(operator.name, [])[position:]
            kinds[index] = known[0] if known else _inherited(operator, graph, index, kinds)
    # Only now, since a mask that a comparison made selects no items.
    kinds.update({spec.index: Kind.INDICES for spec in graph.tensors if spec.type == "bool"})
    return kinds


def with_labels(kind: Kind, spec: TensorSpec, labels: Sequence[str]) -> Kind:
    """Nothing in a graph tells logits from other numbers, but a label for each of them does."""
    is_labelled = kind is Kind.NUMBERS and long_axes(spec.shape) == (len(labels),)
    return Kind.SCORES if labels and is_labelled else kind


def label_of(number: int, labels: Sequence[str]) -> str:
    return (0 <= number < len(labels) and labels[number]) or str(number)


def with_number(number: int, label: str) -> str:
    """A class without a name has its number for a label, and shows it once."""
    return label if label == str(number) else f"{number} {label}"


def has_plain_integers(spec: TensorSpec) -> bool:
    return spec.dtype.kind in "iu" and not spec.quantization


def may_be_scores(kind: Kind, spec: TensorSpec) -> bool:
    return kind in (Kind.NUMBERS, Kind.SCORES) and spec.dtype.kind in "iuf"


def tells_class(kind: Kind, spec: TensorSpec) -> bool:
    """As one row of scores, one probability, or the class's own number."""
    if may_be_scores(kind, spec):
        return len(long_axes(spec.shape)) <= 1
    is_number = spec.dtype.kind in "biu" and not spec.quantization
    return is_number and math.prod(spec.shape) == 1


def _inherited(operator: Operator, graph: Subgraph, index: int, kinds: Mapping[int, Kind]) -> Kind:
    sources = [kinds[source] for source in operator.inputs]
    if not sources or operator.name in _LAYERS:
        return Kind.NUMBERS
    source, result = graph.tensors[operator.inputs[0]], graph.tensors[index]
    if operator.name in CONVERSIONS:
        keeps_rows = long_axes(source.shape)[-1:] == long_axes(result.shape)[-1:]
        return sources[0] if keeps_rows or sources[0] is not Kind.SCORES else Kind.NUMBERS
    if sources[0] is Kind.INDICES and has_plain_integers(result):
        return Kind.INDICES
    return Kind.PICKED if {Kind.INDICES, Kind.PICKED} & set(sources) else Kind.NUMBERS
