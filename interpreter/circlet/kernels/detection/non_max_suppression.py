"""NON_MAX_SUPPRESSION_V4, and V5, which can lower the scores of overlapping boxes."""

import heapq
from functools import partial

import numpy as np

from circlet.budget import ELEMENT_WORK, STEP_WORK, Budget
from circlet.kernels.checks import (
    integer_of,
    require,
    require_one_value,
    require_rank,
    require_shape,
    require_type,
)
from circlet.kernels.detection.boxes import overlaps
from circlet.kernels.element_types import FLOAT32
from circlet.runtime import Context, Node, Recorder, register


class _Candidate(float):
    """A negated score. Nothing else is compared, so ties leave the heap in LiteRT's order."""

    __slots__ = ("compared", "index")
    index: int
    compared: int  # how many of the selected boxes have already lowered its score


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
    most = op.output.size

    def run(boxes: np.ndarray, scores: np.ndarray, _: np.ndarray, *limits: np.ndarray) -> list:
        selected = _select(
            recorder.budget, boxes, scores, most, *(limit.item() for limit in limits)
        )
        indices, final_scores = np.zeros(most, np.int32), np.zeros(most, np.float32)
        indices[: len(selected)] = list(selected)
        final_scores[: len(selected)] = list(selected.values())
        return [*(indices, final_scores)[: len(op.outputs) - 1], len(selected)]

    recorder.compute(op, run)


def _select(
    budget: Budget,
    corners: np.ndarray,
    scores: np.ndarray,
    most: int,
    overlap_limit: float,
    score_limit: float,
    sigma: float = 0,
) -> dict[int, float]:
    """The selected boxes in order, each with its final score."""
    require(not sigma < 0, f"soft_nms_sigma is {sigma}, expected at least 0")
    first, second = corners.T[:2], corners.T[2:]
    boxes = np.concatenate([np.minimum(first, second), np.maximum(first, second)])
    heap: list[_Candidate] = []
    passing = np.flatnonzero(scores > score_limit)
    budget.spend(STEP_WORK * len(passing))
    for index in passing.tolist():
        _push(heap, index, scores[index], 0)
    selected: dict[int, float] = {}
    is_out = np.zeros(len(scores), bool)
    while heap and len(selected) < most:
        candidate = heapq.heappop(heap)
        index, score = candidate.index, -candidate
        if is_out[index]:
            continue
        budget.spend(8 * STEP_WORK + ELEMENT_WORK * len(scores))
        overlap_with = partial(overlaps, boxes[:, index, None])
        if sigma > 0 and (newer := list(selected)[candidate.compared :]):
            lowered = _lower(score, overlap_with(boxes[:, newer[::-1]])[0], sigma)
            if not (lowered > score_limit).all():
                continue
            score = float(lowered[-1])
        if score == -candidate:
            selected[index] = score
            is_out |= overlap_with(boxes)[0] >= overlap_limit
            is_out[index] = True
        # A selected box goes back too, as in LiteRT, since that decides the order of later ties.
        _push(heap, index, score, len(selected))
    return selected


def _push(heap: list[_Candidate], index: int, score: float, compared: int) -> None:
    candidate = _Candidate(-score)
    candidate.index, candidate.compared = index, compared
    heapq.heappush(heap, candidate)


def _lower(score: float, overlap: np.ndarray, sigma: float) -> np.ndarray:
    """The score after each of the overlaps, rounded to float32 every time."""
    factors = np.exp(np.float32(-0.5 / sigma) * overlap * overlap, dtype=np.float64)
    return np.multiply.accumulate(np.append(score, factors).astype(np.float32))


for name, inputs, outputs in [("NON_MAX_SUPPRESSION_V4", 5, 2), ("NON_MAX_SUPPRESSION_V5", 6, 3)]:
    register(
        name,
        configure_kernel_non_max_suppression,
        execute_kernel_non_max_suppression,
        types=FLOAT32,
        inputs=inputs,
        outputs=outputs,
    )
