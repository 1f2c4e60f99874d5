"""TFLite_Detection_PostProcess: an SSD's box encodings and class scores to its detections.

Candidates are ranked by their stored scores, and decoded one by one until enough are kept.
"""

from typing import NamedTuple

import numpy as np

from circlet.errors import DeclarationError
from circlet.kernels.checks import require, require_rank, require_shape, require_type
from circlet.kernels.detection.candidates import rank_candidates, suppress
from circlet.kernels.element_types import FLOAT32, QUANTIZED
from circlet.kernels.indexing.slices import move_slices
from circlet.kernels.movement.views import fill
from circlet.kernels.numpy_steps import pieces
from circlet.kernels.option_map import OptionMap
from circlet.kernels.reduction.runs import reduce
from circlet.kernels.search.winners import record_top_k
from circlet.native.routine import Call
from circlet.native.routines.boxes import CLASSES, NUMBERS
from circlet.native.routines.indexed import Slices
from circlet.native.routines.reducers import Extreme
from circlet.native.routines.ssd import CheckAnchors, SuppressAnchors, WriteDetections
from circlet.native.routines.suppression import Ranking
from circlet.runtime import Context, Node, Recorder, Tensor, register

_TYPES = (*FLOAT32, *QUANTIZED)


class _Settings(NamedTuple):
    classes: int
    detections: int
    labels_per_box: int
    per_class: int | None  # regular suppression keeps this many of a class; the fast one has none
    least_score: float
    most_overlap: float
    scales: np.ndarray  # y, x, height, width


def configure_kernel_detection_postprocess(op: Node, context: Context) -> None:
    settings = op.prepared = _read_settings(OptionMap(op.operator))
    encodings, scores, anchors = op.inputs
    for tensor in op.inputs:
        require_type(tensor, _TYPES)
    require_rank(encodings, 3)
    require_rank(scores, 3)
    batch, count, width = encodings.shape
    require(
        width >= 4,
        f"{encodings} has shape {list(encodings.shape)}, expected [batch, anchors, 4 or more]",
    )
    require_shape(anchors, (count, 4))
    require_shape(scores, (batch, count, scores.shape[2]))
    require(
        scores.shape[2] - settings.classes in (0, 1),
        f"{scores} has {scores.shape[2]} classes, expected {settings.classes} "
        "and at most a background",
    )
    rows = settings.detections * settings.labels_per_box
    for output, shape in zip(op.outputs, [(rows, 4), (rows,), (rows,), ()], strict=True):
        require_type(output, FLOAT32)
        output.shape = batch, *shape


def _read_settings(options: OptionMap) -> _Settings:
    is_regular = options.flag("use_regular_nms")
    overlap = options.real("nms_iou_threshold")
    if not 0 < overlap <= 1:
        raise DeclarationError(f"nms_iou_threshold is {overlap}, expected above 0 and at most 1")
    scales = [options.real(f"{axis}_scale") for axis in "yxhw"]
    if 0 in scales:
        raise DeclarationError(f"the y, x, h and w scales are {scales}, expected none to be 0")
    return _Settings(
        classes=options.integer("num_classes", 1),
        detections=options.integer("max_detections"),
        labels_per_box=options.integer("max_classes_per_detection", 1, default=1),
        per_class=options.integer("detections_per_class", 1, default=100) if is_regular else None,
        least_score=options.real("nms_score_threshold", default=0),
        most_overlap=overlap,
        scales=np.array(scales, np.float64),
    )


def execute_kernel_detection_postprocess(op: Node, recorder: Recorder) -> None:
    settings: _Settings = op.prepared
    scores, anchors = op.inputs[1:]
    _check_anchors(recorder, anchors)
    if not (scores.size and settings.detections):
        for output in op.outputs:
            fill(recorder, output.array, np.zeros((), np.float32))
        return
    table = scores.array[..., -settings.classes :]
    threshold = np.array(_least_stored(scores, settings.least_score), np.float32)
    candidates = _candidates(recorder, table, is_fast=settings.per_class is None)
    ranking = rank_candidates(recorder, candidates, threshold, settings.detections, is_ssd=True)
    _suppress(op, recorder, ranking)
    if settings.per_class is None:
        labels = min(settings.labels_per_box, settings.classes)
        best, stride = _best_classes(recorder, table, ranking, labels), settings.labels_per_box
    else:
        best, stride = ranking.kept[:, CLASSES, :, None], 1
    _write(op, recorder, ranking, best, stride)


def _check_anchors(recorder: Recorder, anchors: Tensor) -> None:
    stored, count = anchors.array, anchors.shape[0]

    def find_fault() -> str:
        for piece in pieces(count):
            sizes = _real_values(anchors, stored[piece, 2:])
            for place in np.flatnonzero((sizes < 0).any(axis=1))[:1]:
                return f"anchor {piece.start + place} has the negative size {sizes[place].tolist()}"
        return ""

    if anchors.is_constant:
        fault = find_fault()
        require(not fault, fault)
    else:
        record = CheckAnchors.Record(stored, _quantization(anchors))
        recorder.launch(Call(CheckAnchors(anchors.type), record, count, 8 * count), find_fault)


def _quantization(tensor: Tensor) -> np.ndarray:
    is_real = tensor.type == "float32"
    return np.array((0, 1) if is_real else (tensor.zero_point, tensor.scale), np.float32)


def _real_values(tensor: Tensor, stored: np.ndarray) -> np.ndarray:
    zero_point, scale = _quantization(tensor)
    with np.errstate(over="ignore"):
        return (stored - zero_point) * scale


def _least_stored(scores: Tensor, threshold: float) -> float:
    if scores.type == "float32":
        return threshold
    limits = np.iinfo(scores.dtype)
    stored = np.arange(limits.min, limits.max + 1, dtype=scores.dtype)
    return limits.min + int(np.count_nonzero(_real_values(scores, stored) < threshold))


def _candidates(recorder: Recorder, table: np.ndarray, is_fast: bool) -> np.ndarray:
    """The scores that compete in each image.

    In the fast way an anchor competes with its best score, against those of every class. In the
    regular way it competes once in each class, and one pass in order of score serves all classes.
    """
    view = table if is_fast else table.swapaxes(1, 2)
    scores = recorder.scratch(view.shape, view.dtype)
    recorder.copy(scores, view)
    if not is_fast:
        return scores.reshape(len(scores), -1)
    best = recorder.scratch(scores.shape[:2], scores.dtype)
    reducer = Extreme(scores.dtype.name, is_largest=True)
    reduce(recorder, reducer, best, scores.reshape(best.size, -1, 1))
    return best


def _suppress(op: Node, recorder: Recorder, ranking: Ranking) -> None:
    settings, (encodings, _, anchors) = op.prepared, op.inputs
    record = SuppressAnchors.OwnRecord(
        encodings=encodings.array,
        encoding_quantization=_quantization(encodings),
        width=encodings.shape[2],
        anchors=anchors.array,
        anchor_quantization=_quantization(anchors),
        anchor_count=anchors.shape[0],
        scales=settings.scales,
        most_overlap=settings.most_overlap,
        per_class=settings.per_class or ranking.most,
    )
    suppress(recorder, SuppressAnchors(encodings.type, anchors.type), record, ranking)


def _best_classes(
    recorder: Recorder, table: np.ndarray, ranking: Ranking, labels: int
) -> np.ndarray:
    """[images, boxes, labels]. Past the boxes that were kept it holds anything."""
    anchors = ranking.kept[:, NUMBERS, : ranking.most, None, None]
    shape = len(table), ranking.most
    rows = recorder.scratch((*shape, table.shape[-1]), table.dtype)
    move_slices(recorder, "gather", Slices(table.swapaxes(1, 2)[:, None], rows, anchors, "clamp"))
    scores, best = (recorder.scratch((*shape, labels), dtype) for dtype in (table.dtype, np.int32))
    record_top_k(recorder, rows, scores, best)
    return best


def _write(op: Node, recorder: Recorder, ranking: Ranking, best: np.ndarray, stride: int) -> None:
    """In LiteRT's layout. With several labels, tflite-micro writes past the outputs' ends."""
    scores, (images, rows) = op.inputs[1], op.outputs[1].shape
    record = WriteDetections.Record(
        boxes=op.outputs[0].array,
        classes=op.outputs[1].array,
        scores=op.outputs[2].array,
        totals=op.outputs[3].array,
        rows=rows,
        stride=stride,
        labels=best.shape[-1],
        kept=ranking.kept,
        capacity=ranking.capacity,
        counts=ranking.counts,
        best=best,
        best_step=best.strides[0] // best.itemsize,
        table=scores.array[..., -op.prepared.classes :],
        quantization=_quantization(scores),
        anchor_count=scores.shape[1],
        width=scores.shape[2],
    )
    recorder.launch(Call(WriteDetections(scores.type), record, images * rows, 32 * images * rows))


register(
    "TFLite_Detection_PostProcess",
    configure_kernel_detection_postprocess,
    execute_kernel_detection_postprocess,
    types=_TYPES,
    inputs=3,
    outputs=4,
)
