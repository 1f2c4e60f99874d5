"""HASHTABLE_LOOKUP: rows by their keys, and whether each key was found."""

import numpy as np

from circlet.kernels.checks import require, require_rank, require_same_type, require_type
from circlet.kernels.element_types import ANY, INDICES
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
    keys = op.inputs[1]
    (order,) = recorder.derive(op, "order", [keys], lambda: [np.argsort(keys.array, stable=True)])

    def look_up(wanted: np.ndarray, keys: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, ...]:
        first = np.searchsorted(keys, wanted, "left", order)
        hits = first < np.searchsorted(keys, wanted, "right", order)
        rows = np.full(op.output.shape, b"" if table.dtype == object else 0, table.dtype)
        rows[hits] = table[order[first[hits]]]
        return rows, hits

    recorder.compute(op, look_up)


register(
    "HASHTABLE_LOOKUP",
    configure_kernel_hashtable_lookup,
    execute_kernel_hashtable_lookup,
    types=ANY,
    typed_by=2,
    inputs=3,
    outputs=2,
)
