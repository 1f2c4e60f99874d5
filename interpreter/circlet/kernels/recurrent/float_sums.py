"""The sums that feed the gates of a float or hybrid cell."""

import numpy as np

from circlet.kernels.activation import float_limits
from circlet.kernels.recurrent.cell import Cell, require_types
from circlet.kernels.recurrent.products import FLOAT_OR_HYBRID, check_weights, multiply_floats
from circlet.kernels.recurrent.time_loop import rows_of
from circlet.native.routines.float_functions import FloatFunction
from circlet.runtime import Node, Recorder


def check_float_types(cell: Cell) -> None:
    check_weights([*cell.matrices, *cell.peepholes.values()], FLOAT_OR_HYBRID)
    diagonals = [tensor for tensor in cell.recurrent_weights.values() if tensor.rank == 1]
    vectors = *cell.biases.values(), *cell.norm_weights.values(), cell.projection_bias
    require_types([*diagonals, *vectors, cell.auxiliary, cell.memory], "float32")


def input_sums(op: Node, recorder: Recorder, cell: Cell) -> np.ndarray:
    """For every step. They include the biases, unless those come after a normalisation."""
    source = rows_of(cell.source)
    sums = recorder.scratch((len(source), len(cell.gates) * cell.units), np.float32)
    biases = () if cell.norm_weights else cell.biases.values()
    multiply_floats(op, recorder, source, sums, cell.input_weights.values(), biases)
    if cell.auxiliary is not None:
        more = recorder.scratch(sums.shape, np.float32)
        multiply_floats(
            op, recorder, rows_of(cell.auxiliary), more, cell.auxiliary_weights.values()
        )
        recorder.map(FloatFunction("add"), sums, [sums, more], float_limits())
    return sums


def recurrent_sums(op: Node, recorder: Recorder, cell: Cell, hidden: np.ndarray) -> np.ndarray:
    sums = recorder.scratch((len(hidden), len(cell.gates) * cell.units), np.float32)
    if not cell.is_diagonal:
        multiply_floats(op, recorder, hidden, sums, cell.recurrent_weights.values())
        return sums
    parts, product = (
        np.split(sums, len(cell.gates), axis=1),
        recorder.scratch(hidden.shape, np.float32),
    )
    for part, weights in zip(parts, cell.recurrent_weights.values(), strict=True):
        if weights.rank == 2:
            multiply_floats(op, recorder, hidden, part, [weights])
        else:
            operands = hidden, weights.array
            recorder.map(FloatFunction("multiply"), product, operands, float_limits())
            recorder.copy(part, product)
    return sums
