"""How much of the error each layer adds."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from circlet.model import Operator, Subgraph, TensorSpec
from circlet.workbench.quality.causes import Causes
from circlet.workbench.quality.metrics import Errors

_EXACT_MARGIN = 20  # in dB


@dataclass(frozen=True)
class TensorPair:
    """A tensor of the second model, against its partner in the first."""

    name: str
    tensor: int
    first_name: str
    first_tensor: int
    operator: str  # that writes it in the second model, or "input"
    operator_index: int | None
    errors: Errors
    saturated: float | None  # None if neither is quantised
    other_shape: int  # samples that are left out, since the two shapes differed
    causes: Causes | None  # None for shapes, indices and the like
    loss_db: float | None = None


def with_losses(
    rows: dict[int, TensorPair], first: Subgraph, second: Subgraph
) -> dict[int, TensorPair]:
    """How far the SQNR falls from a layer's worst input to its result. `rows` are by tensor."""
    writers = {index: op for op in first.operators for index in op.outputs}
    steps: list[tuple[Operator | None, int]] = [(None, index) for index in second.inputs]
    steps += [(op, index) for op in second.operators for index in op.outputs]
    reached: defaultdict[int, float] = defaultdict(lambda: math.inf)
    result = dict(rows)
    for op, index in steps:
        before = reached[index] = min([math.inf, *(reached[k] for k in (op.inputs if op else ()))])
        if (row := rows.get(index)) is None or (sqnr := row.errors.sqnr_db) is None:
            continue
        after = reached[index] = -math.inf if math.isnan(sqnr) else sqnr
        partner = _touched(first, writers.get(row.first_tensor), row.first_tensor)
        usual = min(map(_usual_sqnr, _touched(second, op, index) + partner))
        if before > usual + _EXACT_MARGIN:  # else the first inexact layer would always lose most
            before = max(usual, min(after, before))
        is_finite = after < math.inf and before > -math.inf
        result[index] = replace(row, loss_db=before - after if is_finite else 0.0)
    return result


def _touched(graph: Subgraph, op: Operator | None, written: int) -> list[TensorSpec]:
    return [graph.tensors[index] for index in (written, *(op.inputs if op else ())) if index >= 0]


def _usual_sqnr(spec: TensorSpec) -> float:
    """What the type gives normally distributed values, if its range is 4 sigma each way."""
    if spec.dtype.kind in "fc":
        bits = np.finfo(spec.dtype).nmant + 1
    else:
        bits = 8 * spec.dtype.itemsize if spec.quantization else 64
    return 6.02 * bits - 7.27
