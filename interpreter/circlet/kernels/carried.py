"""State that an operator keeps for itself from one run to the next."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from circlet.model import Shape
from circlet.runtime import Context, Node
from circlet.runtime.state import ArrayCell


def carried(
    op: Node, context: Context, what: str, shape: Shape, dtype: DTypeLike, fill: ArrayLike = 0
) -> np.ndarray:
    """The array of a state cell. Each shape that the inputs lead to has a cell of its own."""
    context.budget.check_array(f"its {what}", shape, np.dtype(dtype))
    label = context.module.runners[context.subgraph.index].label(op.operator)
    key = what, context.subgraph.index, op.operator.index, *shape
    initial = np.broadcast_to(np.asarray(fill, dtype), shape)
    return context.module.state.cell(key, lambda: ArrayCell(f"{label} {what}", initial)).array
