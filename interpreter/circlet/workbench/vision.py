"""What a model found in a picture: a detector's boxes, a segmenter's mask, or keypoints."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from circlet.arguments import checked
from circlet.data.shapes import batched, long_axes, may_be_picture
from circlet.errors import InputError
from circlet.interpreter import Interpreter
from circlet.model import Shape, Subgraph, TensorSpec
from circlet.model.custom_options import read_custom_options
from circlet.values import dequantize
from circlet.workbench.entry_point import EntryPoint
from circlet.workbench.kinds import CONVERSIONS, Kind, has_plain_integers, label_of, tensor_kinds
from circlet.workbench.outputs import Output

# Those that a graph may not tell.
KINDS = {"mask": "a class or scores for each pixel", "keypoints": "rows of y, x and a score"}

# Where the boxes, classes, scores and their number are among the operator's outputs.
_DETECTORS = {
    "TFLite_Detection_PostProcess": (0, 1, 2, 3),
    "FlexCombinedNonMaxSuppression": (0, 2, 1, 3),
}
_BACKGROUND = re.compile(r"[\W_]*(background|bg|unlabell?ed|none|n/a)?[\W_]*", re.IGNORECASE)


class Detection(NamedTuple):
    """The edges are fractions of the picture's width and height."""

    number: int
    label: str
    score: float
    left: float
    top: float
    right: float
    bottom: float


class ClassShare(NamedTuple):
    number: int
    label: str
    share: float  # of the pixels


class Keypoint(NamedTuple):
    """At fractions of the picture's width and height."""

    number: int
    label: str
    score: float
    x: float
    y: float


class Scene(NamedTuple):
    """Of one picture. What the model does not look for is None."""

    detections: list[Detection] | None = None
    shares: list[ClassShare] | None = None  # the largest first
    keypoints: list[Keypoint] | None = None
    mask: np.ndarray | None = None  # each pixel's class

    def __repr__(self) -> str:
        found = [each.label for each in self.detections or self.shares or self.keypoints or ()]
        return f"<Scene: {', '.join(found[:8]) or 'empty'}{', ...' * (len(found) > 8)}>"


@dataclass(frozen=True)
class Segmenter:
    spec: TensorSpec
    position: int  # among the outputs
    class_axis: int | None  # from the end; None if the output has one value for a pixel
    classes: int  # 0 if the graph does not tell

    def masks(self, real: np.ndarray, threshold: float | None = None) -> np.ndarray:
        """[pictures, height, width]. A probability above `threshold`, or 0.5, is class 1."""
        if real.dtype.kind == "f" and np.isnan(real).any():
            raise InputError(f"output {self.spec.name!r} has NaN among its scores")
        if self.class_axis:
            real = real.argmax(self.class_axis)
        elif self.spec.shape_signature[-1] == 1:
            real = real[..., 0]
        if real.dtype.kind == "f" and self.classes == 2:
            if real.min() < 0 or real.max() > 1:
                raise InputError(
                    f"output {self.spec.name!r} runs from {real.min():g} to {real.max():g}, "
                    "expected a probability for each pixel"
                )
            real = real > (0.5 if threshold is None else threshold)
        elif threshold is not None:
            raise InputError(
                f"output {self.spec.name!r} gives each pixel a class, so it takes no threshold"
            )
        return real.reshape(-1, *real.shape[-2:]).astype(np.int64)


@checked
def find_in_pictures(
    net: Interpreter,
    outputs: Sequence[Output],
    labels: Sequence[str] | None = None,
    *,
    threshold: float | None = None,
    kind: str | None = None,
    signature: str | None = None,
) -> list[Scene]:
    """A scene for each sample of `run_files`' outputs; none if the model is of no known kind.

    `kind` is "mask" or "keypoints", where the graph does not tell. Boxes need a score of
    `threshold`, by default 0.5, as does a mask of probabilities; keypoints need 0.2.
    """
    entry = EntryPoint(net, signature)
    if kind not in (None, *KINDS):
        raise InputError(f"the kind is {kind!r}, expected one of {', '.join(KINDS)}")
    if len(outputs) != len(entry.outputs):
        raise InputError(f"got {len(outputs)} outputs, expected the model's {len(entry.outputs)}")
    graph = net.model.subgraphs[entry.subgraph]
    names = [labels or output.labels for output in outputs]

    def real(position: int) -> np.ndarray:
        output, spec = outputs[position], entry.outputs[position]
        return dequantize(output.stored, batched(spec) if output.samples or output.clock else spec)

    if kind is None and (found := _find_detector(graph, entry.outputs)):
        positions, count = found
        known = next((names[k] for k in positions if names[k]), ())
        least = 0.5 if threshold is None else threshold
        return _detections(list(map(real, positions)), _without_background(known, count), least)
    if kind == "keypoints":
        k = _only([k for k, spec in enumerate(entry.outputs) if _has_points(spec)], entry, kind)
        return _keypoints(real(k), names[k], 0.2 if threshold is None else threshold)
    if segmenter := find_segmenter(entry, dict(enumerate(names)), is_told=kind == "mask"):
        k = segmenter.position
        return [_shares(mask, names[k]) for mask in segmenter.masks(real(k), threshold)]
    return []


def find_segmenter(
    entry: EntryPoint, labels: Mapping[int, Sequence[str]], is_told: bool
) -> Segmenter | None:
    """Among the outputs that are keys of `labels`. Logits need labels, or the user's word."""
    graph = entry.net.model.subgraphs[entry.subgraph]
    kinds = tensor_kinds(graph)
    pictures = (spec for spec in entry.inputs if len(spec.shape) == 4 and may_be_picture(spec))
    picture = next((spec.shape for spec in pictures if _has_numbers(spec)), None)
    if not is_told and (picture is None or len(entry.outputs) > 1):
        return None
    found = []
    for k, names in labels.items():
        spec = entry.outputs[k]
        kind, axes = kinds[spec.index], len(long_axes(_lengths(spec)))
        if not _has_numbers(spec):
            continue
        if axes == 3 and kind in (Kind.NUMBERS, Kind.SCORES):
            axis = _class_axis(spec.shape, picture) if kind is Kind.NUMBERS and picture else -1
            if is_told or kind is Kind.SCORES or spec.shape[axis] == len(names):
                found.append(Segmenter(spec, k, axis, spec.shape[axis]))
        elif axes == 2 and kind is Kind.INDICES:
            if (count := _count_candidates(graph, spec)) or is_told:
                found.append(Segmenter(spec, k, None, 2 if spec.type == "bool" else count))
        elif axes == 2 and is_told and kind is Kind.NUMBERS:
            found.append(Segmenter(spec, k, None, 0 if has_plain_integers(spec) else 2))
    if not found and not is_told:
        return None
    segmenter = found[_only(range(len(found)), entry, "mask")]
    if (names := labels[segmenter.position]) and segmenter.classes not in (0, len(names)):
        raise InputError(
            f"there are {len(names)} labels, "
            f"but output {segmenter.spec.name!r} has {segmenter.classes} classes"
        )
    return segmenter


def _has_numbers(spec: TensorSpec) -> bool:
    return spec.dtype.kind in "biuf" and 0 not in spec.shape


def _lengths(spec: TensorSpec) -> Shape:
    """A dynamic height or width is declared as 1, as a batch is."""
    return (*spec.shape[:1], *spec.shape_signature[1:])


def _class_axis(shape: Shape, picture: Shape) -> int:
    """The one whose removal leaves the picture's proportions, or else that of its channels."""
    is_planar = picture[-1] not in (1, 3, 4)
    height, width = picture[2:] if is_planar else picture[1:3]
    sides = {-1: shape[-3:-1], -3: shape[-2:]}
    order = (-3, -1) if is_planar else (-1, -3)
    return min(order, key=lambda k: abs(math.log(sides[k][0] * width / sides[k][1] / height)))


def _origin(graph: Subgraph, index: int) -> int:
    """The tensor before any conversions."""
    for operator in reversed(graph.operators):
        if operator.name in CONVERSIONS and index in operator.outputs:
            index = operator.inputs[0]
    return index


def _count_candidates(graph: Subgraph, spec: TensorSpec) -> int:
    """Of the ARG_MAX that made it, if one did."""
    origin = _origin(graph, spec.index)
    for operator in graph.operators:
        if operator.name == "ARG_MAX" and origin in operator.outputs:
            return math.prod(graph.tensors[operator.inputs[0]].shape) // math.prod(spec.shape)
    return 0


def _only(found: Sequence[int], entry: EntryPoint, kind: str) -> int:
    if len(found) != 1:
        shapes = ", ".join(f"{spec.name!r} {list(spec.shape)}" for spec in entry.outputs)
        raise InputError(
            f"expected one output of {KINDS[kind]}, but {len(found)} are such: {shapes}"
        )
    return found[0]


def _find_detector(graph: Subgraph, outputs: Sequence[TensorSpec]) -> tuple[list[int], int] | None:
    """The positions of its results among the outputs, and its number of classes."""
    origins = [_origin(graph, spec.index) for spec in outputs]
    for op in graph.operators:
        if op.name in _DETECTORS and set(op.outputs) <= set(origins):
            options = read_custom_options(op.name, op.custom_options)
            count = options.get("num_classes") or graph.tensors[op.inputs[1]].shape[-1]
            return [origins.index(op.outputs[k]) for k in _DETECTORS[op.name]], count
    return None


def _without_background(labels: Sequence[str], count: int) -> Sequence[str]:
    """A detector does not count the background, which label files often list first."""
    has_background = len(labels) == count + 1 and _BACKGROUND.fullmatch(labels[0])
    if labels and len(labels) != count and not has_background:
        raise InputError(
            f"there are {len(labels)} labels, but the detector has {count} classes; "
            "give a line for each, with or without a first line 'background'"
        )
    return labels[-count:]


def _detections(
    results: Sequence[np.ndarray], labels: Sequence[str], threshold: float
) -> list[Scene]:
    boxes, classes, scores, counts = results
    pictures, scenes = counts.size, []
    for count, corners, numbers, own_scores in zip(
        counts.ravel().astype(int),
        boxes.reshape(pictures, -1, 4).tolist(),
        classes.reshape(pictures, -1).astype(int).tolist(),
        scores.reshape(pictures, -1).tolist(),
        strict=True,
    ):
        found = [
            Detection(number, label_of(number, labels), score, left, top, right, bottom)
            for (top, left, bottom, right), number, score in zip(
                corners[:count], numbers, own_scores, strict=False
            )
            if score >= threshold
        ]
        scenes.append(Scene(detections=sorted(found, key=lambda each: -each.score)))
    return scenes


def _shares(mask: np.ndarray, labels: Sequence[str]) -> Scene:
    numbers, counts = (each.tolist() for each in np.unique(mask, return_counts=True))
    shares = [
        ClassShare(number, label_of(number, labels), count / mask.size)
        for number, count in zip(numbers, counts, strict=True)
    ]
    return Scene(shares=sorted(shares, key=lambda each: -each.share), mask=mask)


def _has_points(spec: TensorSpec) -> bool:
    return _has_numbers(spec) and len(long_axes(spec.shape)) == 2 and spec.shape[-1] == 3


def _keypoints(real: np.ndarray, labels: Sequence[str], threshold: float) -> list[Scene]:
    if labels and len(labels) != real.shape[-2]:
        raise InputError(f"there are {len(labels)} labels for {real.shape[-2]} keypoints")
    if not (real.min() >= -0.5 and real.max() <= 1.5):
        raise InputError(
            f"the keypoints run from {real.min():g} to {real.max():g}, "
            "expected y, x and a score from 0 to 1, as MoveNet gives"
        )
    return [
        Scene(
            keypoints=[
                Keypoint(number, label_of(number, labels), score, x, y)
                for number, (y, x, score) in enumerate(points)
                if score >= threshold
            ]
        )
        for points in real.reshape(-1, *real.shape[-2:]).tolist()
    ]
