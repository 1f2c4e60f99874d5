"""TensorFlow's CombinedNonMaxSuppression. One pass in order of score serves all the classes."""

import numpy as np

from circlet.kernels.activation import float_limits
from circlet.kernels.checks import (
    integer_of,
    require,
    require_one_value,
    require_rank,
    require_type,
)
from circlet.kernels.detection.candidates import rank_candidates, suppress
from circlet.kernels.element_types import FLOAT32
from circlet.kernels.movement.views import fill
from circlet.kernels.option_map import OptionMap
from circlet.native.routine import Call
from circlet.native.routines.combined_suppression import SuppressByClass, WriteCombined
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_combined_non_max_suppression(op: Node, context: Context) -> None:
    (boxes, scores, *sizes), thresholds = op.inputs[:4], op.inputs[4:]
    for tensor in (scores, *thresholds, *op.outputs[:3]):
        require_type(tensor, FLOAT32)
    require_type(op.outputs[3], ("int32",))
    for tensor in thresholds:
        require_one_value(tensor)
    require_rank(scores, 3)
    batch, count, classes = scores.shape
    require(
        boxes.shape in ((batch, count, 1, 4), (batch, count, classes, 4)),
        f"{boxes} has shape {list(boxes.shape)}, expected [{batch}, {count}, 1 or {classes}, 4]",
    )
    per_class, rows = (integer_of(context, size) for size in sizes)
    require(min(per_class, rows) > 0, f"the sizes are {per_class} and {rows}, expected at least 1")
    attributes = OptionMap(op.operator)
    if attributes.flag("pad_per_class"):
        rows = min(rows, per_class * classes)
    for output, shape in zip(op.outputs, [(rows, 4), (rows,), (rows,), ()], strict=True):
        output.shape = batch, *shape
    clamp = "RELU_0_TO_1" if attributes.flag("clip_boxes", True) else "NONE"
    op.prepared = per_class, float_limits(clamp)


def execute_kernel_combined_non_max_suppression(op: Node, recorder: Recorder) -> None:
    corners, table, _, _, most_overlap, least_score = (tensor.array for tensor in op.inputs)
    (per_class, limits), (boxes, scores, classes, totals) = op.prepared, op.outputs
    if not table.size:
        for output in op.outputs:
            fill(recorder, output.array, np.zeros((), output.dtype))
        return
    (images, rows), class_count = scores.shape, table.shape[2]
    sharing, most = class_count // corners.shape[2], min(rows, per_class * class_count)
    ranking = rank_candidates(recorder, table.reshape(images, -1), least_score, most, is_ssd=False)
    search = SuppressByClass.OwnRecord(corners, sharing, class_count, most_overlap, per_class)

    def explain() -> str:
        return f"iou_threshold is {most_overlap.item()}, expected 0 to 1"

    suppress(recorder, SuppressByClass(), search, ranking, explain)
    record = WriteCombined.Record(
        boxes=boxes.array,
        scores=scores.array,
        classes=classes.array,
        rows=rows,
        corners=corners,
        sharing=sharing,
        table=table,
        limits=limits,
        kept=ranking.kept,
        capacity=ranking.capacity,
        counts=ranking.counts,
        candidates=ranking.candidates,
    )
    recorder.launch(Call(WriteCombined(), record, scores.size, 32 * scores.size))
    recorder.copy(totals.array, ranking.counts[:, 1])


register(
    "FlexCombinedNonMaxSuppression",
    configure_kernel_combined_non_max_suppression,
    execute_kernel_combined_non_max_suppression,
    types=FLOAT32,
    inputs=6,
    outputs=4,
)
