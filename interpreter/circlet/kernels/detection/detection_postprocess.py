"""TFLite_Detection_PostProcess: an SSD's box encodings and class scores to its detections.

Candidates are ranked by their stored scores, and decoded a batch at a time until enough are kept.
"""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from circlet.budget import STEP_WORK, Budget
from circlet.errors import DeclarationError, ModelError
from circlet.kernels.checks import require, require_rank, require_shape, require_type
from circlet.kernels.detection.boxes import overlaps
from circlet.kernels.element_types import FLOAT32, QUANTIZED
from circlet.kernels.option_map import OptionMap
from circlet.runtime import Context, Node, Recorder, Tensor, register

_TYPES = (*FLOAT32, *QUANTIZED)
_FIRST_BATCH, _LARGEST_BATCH = 32, 128

Decode = Callable[[np.ndarray], np.ndarray]  # from anchor numbers to their boxes


class _Settings(NamedTuple):
    classes: int
    detections: int
    labels_per_box: int
    per_class: int | None  # regular suppression keeps this many of a class; the fast one has none
    least_score: float
    most_overlap: float
    scales: np.ndarray  # a column: y, x, height, width


def configure_kernel_detection_postprocess(op: Node, context: Context) -> None:
    settings = op.prepared = _read_settings(OptionMap(op.operator))
    encodings, scores, anchors = op.inputs
    for tensor in op.inputs:
        require_type(tensor, _TYPES)
    require_rank(encodings, 3)
    require_rank(scores, 3)
    batch, count, width = encodings.shape
    require(
        batch == 1 and width >= 4,
        f"{encodings} has shape {list(encodings.shape)}, expected [1, anchors, 4 or more]",
    )
    require_shape(anchors, (count, 4))
    require_shape(scores, (1, count, scores.shape[2]))
    require(
        scores.shape[2] - settings.classes in (0, 1),
        f"{scores} has {scores.shape[2]} classes, expected {settings.classes} "
        "and at most a background",
    )
    rows = settings.detections * settings.labels_per_box
    for output, shape in zip(op.outputs, [(1, rows, 4), (1, rows), (1, rows), (1,)], strict=True):
        require_type(output, FLOAT32)
        output.shape = shape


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
        scales=np.array(scales)[:, None],
    )


def execute_kernel_detection_postprocess(op: Node, recorder: Recorder) -> None:
    settings: _Settings = op.prepared
    scores, anchors = op.inputs[1:]
    if anchors.is_constant:
        _check_anchors(anchors)
    else:
        recorder.call(lambda: _check_anchors(anchors))
    detect = _detect_fast if settings.per_class is None else _detect_regular
    recorder.call(
        detect(recorder.budget, op, _box_decoder(op), _least_stored(scores, settings.least_score))
    )


def _check_anchors(anchors: Tensor) -> None:
    with np.errstate(over="ignore"):
        sizes = _real_values(anchors)(anchors.array[:, 2:])
    if faulty := np.flatnonzero((sizes < 0).any(axis=1)).tolist():
        raise ModelError(f"anchor {faulty[0]} has the negative size {sizes[faulty[0]].tolist()}")


def _real_values(tensor: Tensor) -> Callable[[np.ndarray], np.ndarray]:
    """A function for any selection from the tensor's values."""
    if tensor.type == "float32":
        return np.asarray
    zero_point, scale = np.float32(tensor.zero_point), np.float32(tensor.scale)
    return lambda stored: (stored - zero_point) * scale


def _least_stored(scores: Tensor, threshold: float) -> float:
    if scores.type == "float32":
        return threshold
    limits = np.iinfo(scores.dtype)
    stored = np.arange(limits.min, limits.max + 1, dtype=scores.dtype)
    with np.errstate(over="ignore"):
        return limits.min + int(np.count_nonzero(_real_values(scores)(stored) < threshold))


def _box_decoder(op: Node) -> Decode:
    encodings, _, anchors = op.inputs
    stored_encodings, stored_anchors = encodings.array[0], anchors.array
    real_encodings, real_anchors = _real_values(encodings), _real_values(anchors)
    scales = op.prepared.scales

    def decode(chosen: np.ndarray) -> np.ndarray:
        moves = real_encodings(stored_encodings.take(chosen, 0)).T[:4] / scales
        anchor = real_anchors(stored_anchors.take(chosen, 0)).T.astype(np.float64)
        centre = (moves[:2] * anchor[2:] + anchor[:2]).astype(np.float32, "C")
        half = (0.5 * np.exp(moves[2:]) * anchor[2:]).astype(np.float32, "C")
        return np.concatenate([centre - half, centre + half])

    return decode


def _detect_fast(budget: Budget, op: Node, decode: Decode, least: float) -> Callable[[], None]:
    """An anchor competes with its best score, against those of every class."""
    settings, scores = op.prepared, op.inputs[1]
    count, width = scores.shape[1:]
    flat, table = scores.array.reshape(-1), scores.array[0, :, -settings.classes :]
    # reduceat is several times as quick as max over short rows. Every other stretch is background.
    bounds = (np.arange(count)[:, None] * width + [0, width - settings.classes]).ravel()
    labels = min(settings.labels_per_box, settings.classes)
    write = _writer(op, labels, settings.labels_per_box)

    def detect() -> None:
        anchors = _ranked(np.maximum.reduceat(flat, bounds)[1::2], least)
        kept, boxes = _suppress(budget, anchors, None, decode, settings)
        rows = table[anchors[kept]]
        best = _descending(rows)[:, :labels]
        write(boxes, best, rows[np.arange(len(kept))[:, None], best])

    return detect


def _detect_regular(budget: Budget, op: Node, decode: Decode, least: float) -> Callable[[], None]:
    """An anchor competes once in each class. One pass in order of score serves all classes."""
    settings = op.prepared
    table = op.inputs[1].array[0, :, -settings.classes :]
    write = _writer(op, 1, 1)

    def detect() -> None:
        classes, anchors = np.divmod(_ranked(table.T.ravel(), least), len(table))
        kept, boxes = _suppress(budget, anchors, classes, decode, settings)
        best = classes[kept, None]
        write(boxes, best, table[anchors[kept, None], best])

    return detect


def _descending(values: np.ndarray) -> np.ndarray:
    """The order along the last axis; of equal values the first comes first."""
    return (-values if values.dtype.kind == "f" else ~values).argsort(kind="stable")


def _ranked(scores: np.ndarray, least: float) -> np.ndarray:
    (passing,) = (scores >= least).nonzero()
    return passing[_descending(scores[passing])]


def _suppress(
    budget: Budget,
    anchors: np.ndarray,
    classes: np.ndarray | None,
    decode: Decode,
    settings: _Settings,
) -> tuple[np.ndarray, np.ndarray]:
    """The places in the ranking of the candidates that no better one covers, and their boxes."""
    kept, boxes = np.empty(0, np.intp), np.empty((4, 0), np.float32)
    taken: Counter[int] = Counter()
    start, size = 0, _FIRST_BATCH
    while start < len(anchors) and len(kept) < settings.detections:
        batch = np.arange(start, min(start + size, len(anchors)))
        start, size = start + size, min(2 * size, _LARGEST_BATCH)
        places, fresh = np.concatenate([kept, batch]), decode(anchors[batch])
        boxes = np.concatenate([boxes, fresh], axis=1)
        budget.spend(STEP_WORK * len(batch))
        budget.check_temporary("the overlaps", (len(batch), len(places)), np.float32)
        covers = overlaps(fresh, boxes) > settings.most_overlap
        if classes is not None:
            covers &= classes[batch, None] == classes[places]
        chosen, chosen_bits = list(range(len(kept))), (1 << len(kept)) - 1
        for column, row in enumerate(np.packbits(covers, axis=1, bitorder="little"), len(kept)):
            if int.from_bytes(row, "little") & chosen_bits:
                continue
            if classes is not None:
                if taken[label := classes[places[column]]] == settings.per_class:
                    continue
                taken[label] += 1
            chosen.append(column)
            chosen_bits |= 1 << column
            if len(chosen) == settings.detections:
                break
        columns = np.array(chosen)
        kept, boxes = places[columns], boxes.take(columns, 1)
    return kept, boxes


def _writer(op: Node, labels: int, stride: int) -> Callable[..., None]:
    """Each box gets `stride` rows of the outputs, and fills `labels` of them.

    That is LiteRT's layout. With several labels, tflite-micro scatters rows past the outputs' ends.
    """
    arrays = [output.array for output in op.outputs]
    detections, real_scores = op.prepared.detections, _real_values(op.inputs[1])
    box_rows, class_rows, score_rows = (
        array[0, : detections * stride].reshape(detections, stride, *array.shape[2:])[:, :labels]
        for array in arrays[:3]
    )

    def write(boxes: np.ndarray, classes: np.ndarray, stored: np.ndarray) -> None:
        for array in arrays:
            array.fill(0)
        box_rows[: len(classes)] = boxes.T[:, None]
        class_rows[: len(classes)] = classes
        score_rows[: len(classes)] = real_scores(stored)
        arrays[3][0] = len(classes)

    return write


register(
    "TFLite_Detection_PostProcess",
    configure_kernel_detection_postprocess,
    execute_kernel_detection_postprocess,
    types=_TYPES,
    inputs=3,
    outputs=4,
)
