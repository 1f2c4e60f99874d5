"""The tensors of a recurrent layer in one direction, whichever operator lists them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import cast

from circlet.errors import DeclarationError
from circlet.kernels.checks import require, require_rank, require_shape, require_type
from circlet.runtime import Node, Tensor

# An LSTM's gates are "i" (input), "f" (forget), "g" (candidate) and "o" (output).
# Other cells have only "h".
Gates = dict[str, Tensor]


@dataclass(frozen=True)
class Cell:
    source: Tensor
    input_weights: Gates
    recurrent_weights: Gates  # a vector stands for a diagonal matrix
    biases: Gates
    hidden: Tensor  # the state that holds the last output
    auxiliary: Tensor | None = None  # a second source
    auxiliary_weights: Gates = field(default_factory=dict)
    is_backward: bool = False
    # Only an LSTM has the rest.
    memory: Tensor | None = None
    peepholes: Gates = field(default_factory=dict)
    norm_weights: Gates = field(default_factory=dict)
    projection: Tensor | None = None
    projection_bias: Tensor | None = None

    @property
    def cell_state(self) -> Tensor:
        return cast(Tensor, self.memory)

    @property
    def gates(self) -> str:
        return "".join(self.input_weights)

    @property
    def units(self) -> int:
        return next(iter(self.input_weights.values())).shape[0]

    @property
    def width(self) -> int:
        """Of the output."""
        return self.units if self.projection is None else self.projection.shape[0]

    @property
    def matrices(self) -> list[Tensor]:
        full = [tensor for tensor in self.recurrent_weights.values() if tensor.rank == 2]
        weights = *self.input_weights.values(), *self.auxiliary_weights.values(), *full
        return present([*weights, self.projection])

    @property
    def is_diagonal(self) -> bool:
        return any(tensor.rank == 1 for tensor in self.recurrent_weights.values())


def present(tensors: Iterable[Tensor | None]) -> list[Tensor]:
    return [tensor for tensor in tensors if tensor is not None]


def gate_inputs(op: Node, first: int, gates: str, wanted: str, is_optional: bool = False) -> Gates:
    """Of the inputs for `gates`, from position `first` on, exactly those `wanted`; or none."""
    positions = {gate: first + offset for offset, gate in enumerate(gates)}
    given = [gate for gate in gates if op.optional_input(positions[gate]) is not None]
    if is_optional and not given:
        return {}
    if stray := [positions[gate] for gate in given if gate not in wanted]:
        raise DeclarationError(f"input {stray[0]} is for the input gate, which has no weights")
    return {gate: op.required_input(positions[gate]) for gate in gates if gate in wanted}


def both_directions(op: Node, forward: Cell, backward: Cell, position: int) -> list[Cell]:
    """The auxiliary input is at `position`. If it has no weights, it is the backward source."""
    backward = replace(backward, is_backward=True)
    if bool(forward.auxiliary_weights) != bool(backward.auxiliary_weights):
        raise DeclarationError("one direction has auxiliary weights, expected both or neither")
    if not forward.auxiliary_weights:
        return [forward, replace(backward, source=op.optional_input(position) or backward.source)]
    return [replace(cell, auxiliary=op.required_input(position)) for cell in (forward, backward)]


def check_shapes(cell: Cell) -> None:
    for matrix in present([*cell.input_weights.values(), cell.projection]):
        require_rank(matrix, 2)
    units, width = cell.units, cell.width
    for weights in cell.input_weights.values():
        require_shape(weights, (units, cell.source.shape[-1]))
    for weights in cell.recurrent_weights.values():
        require_shape(weights, (units,) if weights.rank == 1 and units == width else (units, width))
    if cell.auxiliary is not None:
        require_rank(cell.auxiliary, cell.source.rank)
        require_shape(cell.auxiliary, (*cell.source.shape[:-1], cell.auxiliary.shape[-1]))
        for weights in cell.auxiliary_weights.values():
            require_shape(weights, (units, cell.auxiliary.shape[-1]))
    for vector in (*cell.biases.values(), *cell.peepholes.values(), *cell.norm_weights.values()):
        require_shape(vector, (units,))
    if cell.projection is not None:
        require_shape(cell.projection, (width, units))
        require(units, f"{cell.projection} has no cells to project")
    if cell.projection_bias is not None:
        require(cell.projection, f"{cell.projection_bias} is the bias of no projection")
        require_shape(cell.projection_bias, (width,))


def require_types(tensors: Iterable[Tensor | None], *types: str) -> None:
    for tensor in present(tensors):
        require_type(tensor, types)
