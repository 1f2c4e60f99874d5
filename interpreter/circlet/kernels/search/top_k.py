"""TOPK_V2: the largest values of each row, best first. The earlier wins a tie, and NaN is last."""

import numpy as np

from circlet.kernels.checks import (
    require,
    require_least_rank,
    require_one_value,
    require_same_type,
    require_type,
)
from circlet.kernels.element_types import INDICES
from circlet.kernels.reduction.axes import REAL_TYPES
from circlet.kernels.search.winners import record_top_k
from circlet.runtime import Context, Node, Recorder, register

_INDEX_TYPES = ("int16", *INDICES)


def configure_kernel_topk_v2(op: Node, context: Context) -> None:
    (source, k), (values, indices) = op.inputs, op.outputs
    require_same_type(source, values)
    require_type(k, _INDEX_TYPES)
    require_type(indices, _INDEX_TYPES)
    require_least_rank(source, 1)
    require_one_value(k)
    count, length = max(context.value_of(k).item(), 0), source.shape[-1]
    require(count <= length, f"k is {count}, expected at most a row's length, {length}")
    require(
        length - 1 <= np.iinfo(indices.dtype).max,
        f"{indices} is {indices.type}, too narrow for rows of {length}",
    )
    values.shape = indices.shape = (*source.shape[:-1], count)


def execute_kernel_topk_v2(op: Node, recorder: Recorder) -> None:
    values, indices = op.outputs
    record_top_k(recorder, op.inputs[0].array, values.array, indices.array)


register(
    "TOPK_V2",
    configure_kernel_topk_v2,
    execute_kernel_topk_v2,
    types=REAL_TYPES,
    inputs=2,
    outputs=2,
)
