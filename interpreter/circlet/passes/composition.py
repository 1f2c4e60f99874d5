"""The formulas of several nodes as one, for the passes that join element-wise operators."""

from collections.abc import Sequence

from circlet.graph import Node, Tensor
from circlet.native.routines.elementwise import Formula, Function
from circlet.native.routines.expression import Scalar, join
from circlet.native.routines.row_map import Statistic

RESHAPES = ("RESHAPE", "EXPAND_DIMS", "SQUEEZE", "COPY")
_MOST_FORMULAS = 32
_SMALL_PARAMETERS = 64  # bytes; tables and rescalers need the registers to themselves
_MEAN = Formula(Statistic("mean"))


class FormulaQuota:
    """Each distinct formula is a routine to compile, so a pass makes only so many in one graph."""

    def __init__(self) -> None:
        self._functions: set[Function] = set()

    def admits(self, formula: Formula) -> bool:
        self._functions.add(formula.function)
        return len(self._functions) <= _MOST_FORMULAS


def is_scalar(tensor: Tensor) -> bool:
    """Such a constant becomes a parameter of the formula, and is no operand."""
    return tensor.is_constant and tensor.size == 1


def is_light(node: Node) -> bool:
    """Whether it has a formula that suits being one step of many."""
    if node.formula is None:
        return False
    parameters = node.formula.parameters
    return parameters is None or parameters.nbytes <= _SMALL_PARAMETERS


def operands_of(node: Node) -> Sequence[Tensor]:
    """Without the inputs that give a new shape, or axes."""
    return node.inputs if node.formula else node.inputs[:1]


def names_of(nodes: Sequence[Node]) -> str:
    return " ".join([node.name for node in nodes])


def compose_nodes(nodes: Sequence[Node], operands: Sequence[Tensor]) -> Formula:
    """From the operands to the last node's output. Nodes with no formula reshape, or are MEAN."""
    numbers = {tensor: number for number, tensor in enumerate(operands)}
    formulas: list[Formula] = []
    arguments: list[tuple[int, ...]] = []

    def add_step(tensor: Tensor, formula: Formula, inputs: Sequence[Tensor]) -> None:
        arguments.append(tuple([numbers[each] for each in inputs]))
        numbers[tensor] = len(operands) + len(formulas)
        formulas.append(formula)

    for node in nodes:
        for tensor in (inputs := operands_of(node)):
            if tensor not in numbers:
                add_step(tensor, Scalar.holding(tensor.array), ())
        if node.name in RESHAPES:
            numbers[node.output] = numbers[inputs[0]]
        else:
            add_step(node.output, node.formula or _MEAN, inputs)
    return join(formulas, arguments)
