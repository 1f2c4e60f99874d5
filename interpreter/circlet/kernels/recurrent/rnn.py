"""RNN, and its forms over a sequence: output = activation(W source + U output + bias)."""

from dataclasses import replace

import numpy as np

from circlet.kernels.checks import require_rank
from circlet.kernels.element_types import FLOAT32
from circlet.kernels.recurrent.cell import Cell, both_directions, gate_inputs
from circlet.kernels.recurrent.float_sums import check_float_types, input_sums, recurrent_sums
from circlet.kernels.recurrent.products import check_activation
from circlet.kernels.recurrent.state import state_rows
from circlet.kernels.recurrent.time_loop import (
    Recurrence,
    configure_cells,
    execute_kernel_recurrent,
)
from circlet.native.routines.float_cells import ActivatedSum
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_rnn(op: Node, context: Context) -> None:
    _configure(op, context, [_read_cell(op, 1)], None)


def configure_kernel_unidirectional_sequence_rnn(op: Node, context: Context) -> None:
    _configure(op, context, [_read_cell(op, 1)], op.options.time_major)


def configure_kernel_bidirectional_sequence_rnn(op: Node, context: Context) -> None:
    forward, backward = (
        replace(_read_cell(op, first), auxiliary_weights=gate_inputs(op, extra, "h", "h", True))
        for first, extra in ((1, 10), (5, 11))
    )
    _configure(op, context, both_directions(op, forward, backward, 9), op.options.time_major)


def _read_cell(op: Node, first: int) -> Cell:
    weights, recurrent_weights, bias, hidden = op.inputs[first : first + 4]
    require_rank(recurrent_weights, 2)
    return Cell(op.inputs[0], {"h": weights}, {"h": recurrent_weights}, {"h": bias}, hidden)


def _configure(op: Node, context: Context, cells: list[Cell], is_time_major: bool | None) -> None:
    check_activation(op.options.fused_activation_function)
    configure_cells(op, context, cells, is_time_major, _recur)
    for cell in cells:
        check_float_types(cell)


def _recur(op: Node, recorder: Recorder, cell: Cell) -> Recurrence:
    hidden = state_rows(op, recorder, cell.hidden, op.prepared.batch, cell.width)
    function = ActivatedSum(op.options.fused_activation_function)

    def step(driven: np.ndarray) -> None:
        recorder.map(function, hidden, [driven, recurrent_sums(op, recorder, cell, hidden)])

    return Recurrence(input_sums(op, recorder, cell), step, hidden)


register(
    "RNN",
    configure_kernel_rnn,
    execute_kernel_recurrent,
    types=FLOAT32,
    inputs=5,
    options="RNNOptions",
    is_pure=False,
)
register(
    "UNIDIRECTIONAL_SEQUENCE_RNN",
    configure_kernel_unidirectional_sequence_rnn,
    execute_kernel_recurrent,
    types=FLOAT32,
    inputs=5,
    options="SequenceRNNOptions",
    is_pure=False,
)
register(
    "BIDIRECTIONAL_SEQUENCE_RNN",
    configure_kernel_bidirectional_sequence_rnn,
    execute_kernel_recurrent,
    types=FLOAT32,
    inputs=12,
    outputs=(1, 2),
    optional=[9, 10, 11],
    options="BidirectionalSequenceRNNOptions",
    is_pure=False,
)
