"""Circle's ATTENTION: one decoding step of Llama's attention, which also fills its caches."""

import math

import numpy as np

from circlet.kernels.attention.rope import rotate
from circlet.kernels.checks import (
    require,
    require_rank,
    require_same_type,
    require_shape,
    require_type,
)
from circlet.kernels.element_types import FLOAT32, INDICES
from circlet.kernels.recurrent.products import multiply_floats
from circlet.runtime import Context, Node, Recorder, register

_BLOCK = 32  # onert reads the caches in blocks of so many rows


def configure_kernel_attention(op: Node, context: Context) -> None:
    source, *projections, cosine, sine, mask, keys, values, position = op.inputs
    require_same_type(*op.inputs[:-1], op.output)
    require_type(position, INDICES)
    require_rank(keys, 4)
    _, length, heads, depth = keys.shape
    require(
        keys.size and depth % 2 == 0,
        f"{keys} has shape {list(keys.shape)}, expected rows of heads of even depth",
    )
    require_shape(source, (1, 1, heads * depth))
    for cache in (keys, values):
        require_shape(cache, (1, length, heads, depth))
    for weights in projections:
        require_shape(weights, (heads * depth, heads * depth))
    for row, size in ((cosine, depth), (sine, depth), (mask, length), (position, 1)):
        fault = f"{row} has shape {list(row.shape)}, expected one row of {size}"
        require(row.size == size == max(row.shape, default=1), fault)
    op.output.shape = source.shape


def execute_kernel_attention(op: Node, recorder: Recorder) -> None:
    source, *projections, output_weights, cosine, sine, mask, keys, values, position = op.inputs
    key_cache, value_cache = (recorder.writable(cache)[0] for cache in (keys, values))
    length, heads, depth = key_cache.shape
    projected = recorder.scratch((3, heads, depth), np.float32)
    mixed = recorder.scratch((heads, depth), np.float32)

    def attend() -> None:
        place = position.array.item()
        require(0 <= place < length, f"{position} is {place}, but the caches have {length} rows")
        query, key_cache[place] = rotate(projected[:2], sine.array.ravel(), cosine.array.ravel())
        value_cache[place] = projected[2]
        seen = slice(_BLOCK * math.ceil((place + 2) / _BLOCK))
        mixed[...] = _mix(query, key_cache[seen], value_cache[seen], mask.array.ravel()[seen])

    multiply_floats(op, recorder, source.array[0], projected.reshape(1, -1), projections)
    recorder.call(attend)
    multiply_floats(op, recorder, mixed.reshape(1, -1), op.output.array[0], [output_weights])


def _mix(query: np.ndarray, keys: np.ndarray, values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The caches change in every run and serve one query, so packing them would not pay."""
    scores = np.einsum("hd,shd->hs", query, keys) / math.sqrt(query.shape[1]) + mask
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.einsum("hs,shd->hd", weights / weights.sum(axis=1, keepdims=True), values)


register(
    "ATTENTION",
    configure_kernel_attention,
    execute_kernel_attention,
    types=FLOAT32,
    inputs=11,
    is_pure=False,
)
