"""Where numpy still does the work, and how much of it at once."""

from collections.abc import Iterator

from circlet.graph.tensor import are_constant
from circlet.runtime import Node

FEW_VALUES = 1024  # as in a shape; the fixed cost of a step covers so many
_PIECE = 2**20  # values that any numpy function is through with in a fraction of a second


def is_shape_arithmetic(op: Node) -> bool:
    """Whether it is folded, on a few integers. That is not worth compiling a routine for."""
    return are_constant(op.inputs) and all(
        tensor.dtype.kind in "iub" and tensor.size <= FEW_VALUES
        for tensor in (*op.inputs, *op.outputs)
    )


def pieces(count: int, width: int = 1) -> Iterator[slice]:
    """Ranges of `count` rows of `width` values. Ctrl-C is not seen inside a call to numpy."""
    step = _PIECE // max(width, 1) or 1
    return (slice(start, min(start + step, count)) for start in range(0, count, step))
