"""What the operators that run a subgraph share."""

from collections.abc import Callable, Sequence

import numpy as np

from circlet.errors import DeclarationError
from circlet.kernels.element_types import ANY
from circlet.model import Options, Subgraph
from circlet.runtime import Context, Node, Recorder, Tensor

PASSED_TYPES = (*ANY, "resource")


def stored_options(op: Node) -> Options:
    """The defaults would name subgraph 0, and so make it call itself."""
    if op.operator.options is None:
        raise DeclarationError(f"it has no {op.kernel.options} to name a subgraph")
    return op.options


def require_interface(
    subgraph: Subgraph, inputs: Sequence[Tensor], output_types: Sequence[str]
) -> None:
    sides = (
        ("takes", subgraph.inputs, [tensor.type for tensor in inputs]),
        ("gives", subgraph.outputs, list(output_types)),
    )
    for verb, indices, expected in sides:
        actual = [subgraph.tensors[index].type for index in indices]
        if actual != expected:
            raise DeclarationError(
                f"subgraph {subgraph.index} {verb} [{', '.join(actual)}], "
                f"expected [{', '.join(expected)}]"
            )


def configure_call(
    op: Node, context: Context, subgraphs: Sequence[int], arguments: Sequence[Tensor]
) -> None:
    for index in subgraphs:
        context.module.survey(index, [tensor.shape for tensor in arguments])
    for output in op.outputs:
        output.is_dynamic = True


def compute_all(op: Node, recorder: Recorder, function: Callable[..., list[np.ndarray]]) -> None:
    """`recorder.compute`, for a function that gives a list even of one result."""
    recorder.compute(op, function if len(op.outputs) != 1 else lambda *arrays: function(*arrays)[0])
