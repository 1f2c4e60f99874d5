"""What the operators that run a subgraph share."""

from collections.abc import Sequence

import numpy as np

from circlet.errors import DeclarationError
from circlet.graph import Graph
from circlet.kernels.element_types import ANY
from circlet.model import Options, Shape
from circlet.runtime import Node, Recorder, Tensor
from circlet.runtime.recorder import is_same_view

PASSED_TYPES = (*ANY, "resource")


def stored_options(op: Node) -> Options:
    """The defaults would name subgraph 0, and so make it call itself."""
    if op.operator.options is None:
        raise DeclarationError(f"it has no {op.kernel.options} to name a subgraph")
    return op.options


def require_interface(callee: Graph, inputs: Sequence[Tensor], output_types: Sequence[str]) -> None:
    sides = (
        ("takes", callee.inputs, [tensor.type for tensor in inputs]),
        ("gives", callee.outputs, list(output_types)),
    )
    for verb, tensors, expected in sides:
        actual = [tensor.type for tensor in tensors]
        if actual != expected:
            raise DeclarationError(
                f"subgraph {callee.subgraph} {verb} [{', '.join(actual)}], "
                f"expected [{', '.join(expected)}]"
            )


def result_shapes(region: Graph) -> list[Shape | None]:
    return [tensor.shape if tensor.has_shape else None for tensor in region.outputs]


def leave_to_the_run(op: Node, shapes: Sequence[Shape | None]) -> None:
    """For callees that cannot be regions. `shapes` are those of the outputs, as far as known."""
    for output, shape in zip(op.outputs, shapes, strict=True):
        output.forget_shape()
        if shape is not None:
            output.shape = shape


def record_once(recorder: Recorder, has_run: np.ndarray, region: Graph) -> None:
    """Its steps, which run only while `has_run`, one bool, is false. They then set it."""

    def first_time() -> None:
        recorder.record(region)
        recorder.copy(has_run, np.array(True))

    recorder.branch(has_run, [first_time, lambda: None])


def record_region(recorder: Recorder, region: Graph) -> None:
    """Its steps, and then copies of its results to where they go, as if all at once."""
    recorder.record(region)
    pairs = zip(region.destinations, region.outputs, strict=False)
    moves = [(target.array, result.array) for target, result in pairs if target]
    moves = [move for move in moves if not is_same_view(*move)]
    recorder.budget.spend(1000 * len(moves) ** 2)
    for place, (target, source) in enumerate(moves):
        if any(np.may_share_memory(source, earlier) for earlier, _ in moves[: place + 1]):
            moves[place] = target, recorder.scratch(source.shape, source.dtype)
            recorder.copy(moves[place][1], source)
    for target, source in moves:
        recorder.copy(target, source)
