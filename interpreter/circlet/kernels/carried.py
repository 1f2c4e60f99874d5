"""State that an operator keeps for itself from one run to the next."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from circlet.graph.state import ArrayCell
from circlet.model import Shape
from circlet.runtime import Node, Recorder


def carried(
    op: Node, recorder: Recorder, what: str, shape: Shape, dtype: DTypeLike, fill: ArrayLike = 0
) -> np.ndarray:
    """The array of a state cell. Each shape that the inputs lead to has a cell of its own."""
    recorder.budget.check_array(f"its {what}", shape, np.dtype(dtype))
    key = what, op.subgraph, op.operator.index, *shape
    initial = np.broadcast_to(np.asarray(fill, dtype), shape)
    return recorder.state.cell(
        key,
        lambda: ArrayCell(recorder.budget, f"{op.label} {what}", initial),
        is_late=recorder.is_past_control_flow,
    ).array
