"""HASHTABLE_LOOKUP: rows by their keys, and whether each key was found."""

import numpy as np

from circlet.kernels.checks import require, require_rank, require_same_type, require_type
from circlet.kernels.element_types import ANY, INDICES
from circlet.kernels.indexing.slices import move_slices
from circlet.kernels.movement.views import fill
from circlet.kernels.numpy_steps import pieces
from circlet.kernels.search.winners import record_top_k
from circlet.native.routine import Call
from circlet.native.routines.indexed import Slices
from circlet.native.routines.places import FindKeys
from circlet.native.routines.ranking import heap_cost
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_hashtable_lookup(op: Node, context: Context) -> None:
    (wanted, keys, table), (rows, hits) = op.inputs, op.outputs
    for tensor in wanted, keys:
        require_type(tensor, INDICES)
        require_rank(tensor, 1)
    require(
        table.shape[:1] == keys.shape,
        f"{table} has shape {list(table.shape)}, expected a row for each of {keys.size} keys",
    )
    require_same_type(table, rows)
    require_type(hits, ["uint8"])
    rows.shape, hits.shape = (wanted.size, *table.shape[1:]), wanted.shape


def execute_kernel_hashtable_lookup(op: Node, recorder: Recorder) -> None:
    (wanted, keys, table), (rows, hits) = op.inputs, op.outputs
    fill(recorder, rows.array, np.array(b"" if rows.dtype == object else 0, rows.dtype))
    ordered, order = keys.array, None
    if keys.size and not (keys.is_constant and _is_sorted(ordered)):
        ordered, order = (recorder.scratch(keys.shape, dtype) for dtype in (keys.dtype, np.int32))
        record_top_k(recorder, keys.array[None], ordered, order, is_largest=False)
    places = recorder.scratch((wanted.size, 1, 1), np.int32)
    record = FindKeys.Record(wanted.array, ordered, order, places, hits.array, keys.size)
    cost = wanted.size * (8 + heap_cost(keys.size))
    recorder.launch(Call(FindKeys(wanted.type, keys.type), record, wanted.size, cost))
    target = rows.array.reshape(wanted.size, -1)
    columns = table.array.reshape(keys.size, target.shape[1]).T
    move_slices(recorder, "gather", Slices(columns[None], target, places, "skip"))


def _is_sorted(keys: np.ndarray) -> bool:
    return all((keys[piece] <= keys[1:][piece]).all() for piece in pieces(len(keys) - 1))


register(
    "HASHTABLE_LOOKUP",
    configure_kernel_hashtable_lookup,
    execute_kernel_hashtable_lookup,
    types=ANY,
    typed_by=2,
    inputs=3,
    outputs=2,
)
