"""Tensors as tflite-micro sees them."""

from collections.abc import Sequence

from circlet.model import Model, Subgraph
from circlet.model.element_types import stored_bytes
from circlet.targets.forms import Form, Operand, forms_of
from circlet.targets.tflite_micro.tensors import RESHAPERS
from circlet.workbench.costs import Shapes


class Declared:
    """A subgraph with the file's shapes, but for those that a kernel corrects."""

    def __init__(self, model: Model, shapes: Shapes) -> None:
        self.subgraph = shapes.subgraph
        reshaped = outputs_of(self.subgraph, RESHAPERS)
        self.operands = [
            Operand(
                spec,
                shapes[spec.index] if spec.index in reshaped else spec.shape,
                shapes.planned(spec.index),
            )
            for spec in self.subgraph.tensors
        ]
        self.forms: list[Form] = forms_of(model, self.subgraph, self.operands)


def outputs_of(subgraph: Subgraph, names: Sequence[str]) -> set[int]:
    return {index for each in subgraph.operators if each.name in names for index in each.outputs}


def width(operand: Operand) -> int:
    """Of an element, in bytes; 0 for a type that tflite-micro lacks."""
    if operand.type == "resource":
        return 4
    return 0 if operand.spec.dtype == object else stored_bytes(operand.type, 1)


def size_in_bytes(operand: Operand) -> int:
    return operand.size * width(operand)
