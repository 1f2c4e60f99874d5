"""The operators that other runtimes have. One that is listed need not take every type."""

from collections.abc import Iterator

from circlet.model import ABSENT, Model, Operator, Subgraph
from circlet.targets import find_target
from circlet.targets.forms import NO_OPERAND, Form, Operand
from circlet.workbench.costs import Shapes

_NEVER_HYBRID_IN_MICRO = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "SVDF")


def find_lacks(model: Model, target: str) -> dict[str, list[tuple[int, int]]]:
    """Each operator that `target` lacks, with the (subgraph, operator) places that need it."""
    runtime = find_target(target)
    places: dict[str, list[tuple[int, int]]] = {}
    for subgraph in model.subgraphs:
        for operator in subgraph.operators:
            lacks = [] if runtime.has(operator) else [operator.name]
            if target == "tflite-micro":
                lacks += _weights_that_micro_lacks(operator, subgraph)
            for lack in lacks:
                places.setdefault(lack, []).append((subgraph.index, operator.index))
    return places


def _weights_that_micro_lacks(operator: Operator, subgraph: Subgraph) -> Iterator[str]:
    inputs = [subgraph.tensors[index] for index in operator.inputs if index != ABSENT]
    if any(spec.stored and spec.stored.is_appended for spec in inputs):
        yield "weights stored after the flatbuffer"  # it would run on unwritten memory
    if operator.name in _NEVER_HYBRID_IN_MICRO:
        match [spec.type for spec in inputs[:2]]:
            case "float32", weights if weights != "float32":
                yield f"{operator.name} on float32 with {weights} weights"


def forms_of(shapes: Shapes) -> list[Form]:
    """A subgraph's operators, in order."""
    operands = {spec.index: Operand(spec, shapes[spec.index]) for spec in shapes.subgraph.tensors}
    operands[ABSENT] = NO_OPERAND
    return [
        Form(each, [operands[i] for i in each.inputs], [operands[i] for i in each.outputs])
        for each in shapes.subgraph.operators
    ]
