"""Plans scaled dot-product attention, on float32 views with equal batch axes."""

import math
from typing import NamedTuple

import numpy as np

from circlet.kernels.linear.strided import (
    count_rows,
    find_offsets,
    is_thin,
    multiply_thin,
    with_contiguous_rows,
)
from circlet.native.codegen.backends import instruction_set
from circlet.native.routine import Call
from circlet.native.routines.attend import CHUNK, PADDING, Attend
from circlet.native.routines.softmax import FloatSoftmax
from circlet.runtime import Recorder


class Attention(NamedTuple):
    """target = softmax(scale * queries @ keys.mT + mask) @ values. Its rows are contiguous."""

    target: np.ndarray
    queries: np.ndarray
    keys: np.ndarray
    values: np.ndarray
    mask: np.ndarray | None
    scale: float


def attend(recorder: Recorder, attention: Attention) -> None:
    rows = count_rows(attention.target, [attention.keys, attention.values])
    (attend_by_row if is_thin(rows) else _by_tile)(recorder, attention)


def attend_by_row(
    recorder: Recorder, attention: Attention, sizes: np.ndarray | None = None
) -> None:
    """For few queries. Each run may put in `sizes` the depth, the keys to use, and the depth."""
    target, queries, keys, values, mask, scale = attention
    length = keys.shape[-2]
    scores, shares = (recorder.scratch((*target.shape[:-1], length), np.float32) for _ in range(2))
    first, second = (None, None) if sizes is None else (sizes[:2], sizes[1:])
    if sizes is not None:
        recorder.copy(scores, np.array(-np.inf, np.float32))
    multiply_thin(recorder, scores, queries, keys.mT, scale, mask, first)
    record = FloatSoftmax.Record(scores, shares, length, 1.0)
    recorder.launch(Call(FloatSoftmax(), record, scores.size // length, 2 * scores.size))
    multiply_thin(recorder, target, shares, values, sizes=second)


def _by_tile(recorder: Recorder, attention: Attention) -> None:
    target, queries, keys, values, mask, scale = attention
    queries = with_contiguous_rows(recorder, queries)
    added = queries if mask is None else with_contiguous_rows(recorder, mask)
    matrices, rows = find_offsets(recorder, [target, queries, added], [keys, values])
    columns, depths = _choose_columns(len(rows)), (keys.shape[-1], values.shape[-1])
    width = columns * instruction_set().code.lanes
    tiles, lines = math.ceil(len(rows) / width), sum(depth + -depth % PADDING for depth in depths)
    workspace = recorder.scratch((len(matrices) * tiles, CHUNK + lines, width), np.float32)
    record = Attend.Record(
        *(target, queries, added, keys, values, matrices),
        rows.take(np.arange(tiles * width), 0, mode="clip"),
        *(tiles, keys.shape[-2], *depths),
        *(keys.strides[-2], keys.strides[-1], values.strides[-2], values.strides[-1]),
        *(workspace, workspace.strides[0], scale),
    )
    cost = len(workspace) * columns * keys.shape[-2] * (sum(depths) + 24)
    recorder.launch(Call(Attend(columns, mask is not None), record, len(workspace), cost))


def _choose_columns(queries: int) -> int:
    """Wide tiles load less, and narrow ones have fewer idle lanes."""
    code = instruction_set().code
    vectors, widest = math.ceil(queries / code.lanes), min((code.registers - 1) // 5, 4)
    return min(range(1, widest + 1), key=lambda n: math.ceil(vectors / n) * (n + 0.25))
