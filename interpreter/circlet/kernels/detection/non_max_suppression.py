"""NON_MAX_SUPPRESSION_V4, and V5, which can lower the scores of overlapping boxes."""

import numpy as np

from circlet.kernels.checks import (
    integer_of,
    require,
    require_one_value,
    require_rank,
    require_shape,
    require_type,
)
from circlet.kernels.detection.candidates import rank_candidates, suppress
from circlet.kernels.element_types import FLOAT32
from circlet.kernels.movement.views import fill
from circlet.native.routines.suppression import SuppressCorners
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_non_max_suppression(op: Node, context: Context) -> None:
    boxes, scores, limit, *thresholds = op.inputs
    indices, *selected_scores, count = op.outputs
    for tensor in (scores, *thresholds, *selected_scores):
        require_type(tensor, FLOAT32)
    for tensor in (indices, count):
        require_type(tensor, ("int32",))
    require_rank(boxes, 2)
    require_shape(boxes, (boxes.shape[0], 4))
    require_shape(scores, boxes.shape[:1])
    for tensor in thresholds:
        require_one_value(tensor)
    most = integer_of(context, limit)
    require(most >= 0, f"max_output_size is {most}, expected at least 0")
    for tensor in (indices, *selected_scores):
        tensor.shape = (most,)
    count.shape = ()


def execute_kernel_non_max_suppression(op: Node, recorder: Recorder) -> None:
    boxes, scores, _, overlap_limit, score_limit = (tensor.array for tensor in op.inputs[:5])
    sigma, (indices, *selected_scores, count) = op.optional_input(5), op.outputs
    for output in op.outputs:
        fill(recorder, output.array, np.zeros((), output.dtype))
    if not scores.size:
        return
    ranking = rank_candidates(recorder, scores[None], score_limit, indices.size, is_ssd=False)
    compared = recorder.scratch(scores.shape, np.int32)
    fill(recorder, compared, np.zeros((), np.int32))
    final_scores = (
        selected_scores[0].array if selected_scores else recorder.scratch(indices.shape, np.float32)
    )
    routine = SuppressCorners(sigma is not None and not (sigma.is_constant and sigma.array == 0))
    limits = overlap_limit, score_limit, sigma and sigma.array
    record = SuppressCorners.OwnRecord(boxes, *limits, compared, indices.array, final_scores)

    def explain() -> str:
        return f"soft_nms_sigma is {record.sigma.item()}, expected at least 0"

    suppress(recorder, routine, record, ranking, explain if routine.is_soft else None)
    recorder.copy(count.array, ranking.counts[0, 1, ...])


for name, inputs, outputs in [("NON_MAX_SUPPRESSION_V4", 5, 2), ("NON_MAX_SUPPRESSION_V5", 6, 3)]:
    register(
        name,
        configure_kernel_non_max_suppression,
        execute_kernel_non_max_suppression,
        types=FLOAT32,
        inputs=inputs,
        outputs=outputs,
    )
