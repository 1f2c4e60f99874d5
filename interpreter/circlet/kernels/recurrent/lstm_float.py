"""An LSTM cell with float or hybrid weights."""

import math

import numpy as np

from circlet.kernels.recurrent.cell import Cell, present
from circlet.kernels.recurrent.float_sums import input_sums, recurrent_sums
from circlet.kernels.recurrent.products import multiply_floats, real_values
from circlet.kernels.recurrent.time_loop import Recurrence, lstm_states
from circlet.native.memory import aligned_zeros
from circlet.native.routine import Call
from circlet.native.routines.float_cells import NORM_BIAS, NORM_WEIGHT, PEEPHOLE, FloatLstm
from circlet.native.routines.float_functions import FloatFunction
from circlet.runtime import Node, Recorder


def float_lstm(op: Node, recorder: Recorder, cell: Cell) -> Recurrence:
    options, batch = op.options, op.prepared.batch
    hidden, state = lstm_states(op, recorder, cell)
    output = hidden if cell.projection is None else recorder.scratch(state.shape, np.float32)
    vectors = _vectors(op, recorder, cell)
    routine = FloatLstm(
        cell.gates, options.fused_activation_function, bool(cell.peepholes), bool(cell.norm_weights)
    )
    clip = options.cell_clip if options.cell_clip > 0 else math.inf

    def step(driven: np.ndarray) -> None:
        recurrent = recurrent_sums(op, recorder, cell, hidden)
        record = FloatLstm.Record(driven, recurrent, vectors, cell.units, clip, state, output)
        recorder.launch(Call(routine, record, batch, 10 * state.size))
        if cell.projection is None:
            return
        bias = present([cell.projection_bias])
        multiply_floats(op, recorder, output, hidden, [cell.projection], bias)
        if options.proj_clip > 0:
            limits = np.array([-options.proj_clip, options.proj_clip], np.float32)
            recorder.map(FloatFunction("identity"), hidden, [hidden], limits)

    return Recurrence(input_sums(op, recorder, cell), step, hidden)


def _vectors(op: Node, recorder: Recorder, cell: Cell) -> np.ndarray:
    kinds = {PEEPHOLE: cell.peepholes, NORM_WEIGHT: cell.norm_weights, NORM_BIAS: cell.biases}

    def gather() -> list[np.ndarray]:
        vectors = aligned_zeros((len(cell.gates), len(kinds), cell.units), np.float32)
        for kind, tensors in kinds.items():
            for gate, tensor in tensors.items():
                vectors[cell.gates.index(gate), kind] = real_values(tensor)
        return [vectors]

    tensors = [tensor for gates in kinds.values() for tensor in gates.values()]
    return recorder.derive(op, ("vectors", cell.is_backward), tensors, gather)[0]
