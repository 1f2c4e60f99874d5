"""Refuses the forms that the chosen target computes wrongly. The default one has none."""

from circlet.errors import UnsupportedError
from circlet.graph.ir import Node
from circlet.graph.tensor import Tensor
from circlet.targets import find_target
from circlet.targets.forms import NO_OPERAND, Form, Operand


def refuse_faults(node: Node, target: str) -> None:
    """For a configured node."""
    if node.name != node.operator.name:  # made by a pass, or replaced by the caller
        return
    form = Form(node.operator, list(map(_operand, node.slots)), list(map(_operand, node.outputs)))
    for fault in find_target(target).faults(form):
        raise UnsupportedError(
            f"it has a fault on {target}, which circlet does not imitate: "
            f"{fault.reason}; {fault.remedy}"
        )


def _operand(tensor: Tensor | None) -> Operand:
    if tensor is None:
        return NO_OPERAND
    return Operand(tensor.spec, tensor.shape if tensor.has_shape else tensor.spec.shape)
