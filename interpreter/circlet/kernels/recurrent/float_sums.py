"""The sums that feed the gates of a float or hybrid cell."""

import numpy as np

from circlet.kernels.activation import float_limits
from circlet.kernels.recurrent.cell import Cell, require_types
from circlet.kernels.recurrent.products import FLOAT_OR_HYBRID, check_weights, multiply_floats
from circlet.kernels.recurrent.time_loop import rows_of
from circlet.native.routines.elementwise import map_call
from circlet.native.routines.float_functions import FloatFunction
from circlet.runtime import Node, RuntimeGraph


def check_float_types(cell: Cell) -> None:
    check_weights([*cell.matrices, *cell.peepholes.values()], FLOAT_OR_HYBRID)
    diagonals = [tensor for tensor in cell.recurrent_weights.values() if tensor.rank == 1]
    vectors = *cell.biases.values(), *cell.norm_weights.values(), cell.projection_bias
    require_types([*diagonals, *vectors, cell.auxiliary, cell.memory], "float32")


def input_sums(op: Node, graph: RuntimeGraph, cell: Cell) -> np.ndarray:
    """For every step. They include the biases, unless those come after a normalisation."""
    source = rows_of(cell.source)
    sums = graph.scratch((len(source), len(cell.gates) * cell.units), np.float32)
    biases = () if cell.norm_weights else cell.biases.values()
    multiply_floats(op, graph, source, sums, cell.input_weights.values(), biases)
    if cell.auxiliary is not None:
        more = graph.scratch(sums.shape, np.float32)
        multiply_floats(op, graph, rows_of(cell.auxiliary), more, cell.auxiliary_weights.values())
        graph.launch(map_call(FloatFunction("add"), sums, [sums, more], float_limits()))
    return sums


def recurrent_sums(op: Node, graph: RuntimeGraph, cell: Cell, hidden: np.ndarray) -> np.ndarray:
    sums = graph.scratch((len(hidden), len(cell.gates) * cell.units), np.float32)
    if not cell.is_diagonal:
        multiply_floats(op, graph, hidden, sums, cell.recurrent_weights.values())
        return sums
    parts, product = (
        np.split(sums, len(cell.gates), axis=1),
        graph.scratch(hidden.shape, np.float32),
    )
    for part, weights in zip(parts, cell.recurrent_weights.values(), strict=True):
        if weights.rank == 2:
            multiply_floats(op, graph, hidden, part, [weights])
        else:
            operands = hidden, weights.array
            graph.launch(map_call(FloatFunction("multiply"), product, operands, float_limits()))
            graph.copy(part, product)
    return sums
