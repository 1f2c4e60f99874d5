"""The subgraph that a StableHLO operator applies to pairs of values. It is read, never run."""

import numpy as np

from circlet.errors import DeclarationError, UnsupportedError
from circlet.model import Subgraph
from circlet.runtime import Tensor

_FUNCTIONS = {
    **dict.fromkeys(("ADD", "STABLEHLO_ADD"), np.add),
    **dict.fromkeys(("MUL", "STABLEHLO_MULTIPLY"), np.multiply),
    **dict.fromkeys(("MAXIMUM", "STABLEHLO_MAXIMUM"), np.maximum),
    **dict.fromkeys(("MINIMUM", "STABLEHLO_MINIMUM"), np.minimum),
    **dict.fromkeys(("LOGICAL_AND", "STABLEHLO_AND"), np.bitwise_and),
    **dict.fromkeys(("LOGICAL_OR", "STABLEHLO_OR"), np.bitwise_or),
}


def region_function(region: Subgraph, operand: Tensor) -> np.ufunc:
    """What a region of one commutative operator computes."""
    names = [operator.name for operator in region.operators]
    if len(names) != 1 or names[0] not in _FUNCTIONS:
        raise UnsupportedError(
            f"subgraph {region.index} computes {names}, expected one of {', '.join(_FUNCTIONS)}"
        )
    operator, function = region.operators[0], _FUNCTIONS[names[0]]
    is_plain = (
        len(region.inputs) == 2
        and sorted(operator.inputs) == sorted(region.inputs)
        and operator.outputs == region.outputs
        and getattr(operator.options, "fused_activation_function", "NONE") == "NONE"
    )
    if not is_plain:
        raise UnsupportedError(
            f"subgraph {region.index} does not give just the {operator.name} of its two inputs"
        )
    if function in (np.bitwise_and, np.bitwise_or) and operand.dtype.kind == "f":
        raise DeclarationError(f"{operand} is {operand.type}, but {operator.name} takes no floats")
    return function
