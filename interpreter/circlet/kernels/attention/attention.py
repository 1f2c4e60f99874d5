"""Circle's ATTENTION: one decoding step of Llama's attention, which also fills its caches."""

import numpy as np

from circlet.kernels.attention.attend import Attention, attend_by_row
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
from circlet.native.routine import Call
from circlet.native.routines.rotate import FillCaches
from circlet.runtime import Context, Node, Recorder, register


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
    projected, turned, mixed = (
        recorder.scratch((count, heads, depth), np.float32) for count in (3, 2, 1)
    )
    sizes = recorder.scratch((3,), np.int64)
    multiply_floats(op, recorder, source.array[0], projected.reshape(1, -1), projections)
    rotate(recorder, turned, projected[:2], sine.array.ravel(), cosine.array.ravel())
    record = FillCaches.Record(
        *(position.array, length, mixed.nbytes),
        *(turned[1], key_cache, projected[2], value_cache, depth, sizes),
    )
    recorder.launch(
        Call(FillCaches(position.dtype.name), record),
        lambda: f"{position} is {position.array.item()}, but the caches have {length} rows",
    )
    target, query, seen_keys, seen_values = (
        array.swapaxes(0, 1) for array in (mixed, turned[:1], key_cache, value_cache)
    )
    masks = np.broadcast_to(mask.array.ravel(), (heads, 1, length))
    attention = Attention(target, query, seen_keys, seen_values, masks, depth**-0.5)
    attend_by_row(recorder, attention, sizes)
    multiply_floats(op, recorder, mixed.reshape(1, -1), op.output.array[0], [output_weights])


register(
    "ATTENTION",
    configure_kernel_attention,
    execute_kernel_attention,
    types=FLOAT32,
    inputs=11,
    is_pure=False,
)
