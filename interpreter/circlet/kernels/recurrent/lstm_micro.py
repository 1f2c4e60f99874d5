"""tflite-micro's integer LSTM: four gates and nothing more, with int8 or int16 activations."""

import math

import numpy as np

from circlet.kernels.checks import require_same_type, require_type
from circlet.kernels.elementwise.sigmoid_table import sigmoid_table
from circlet.kernels.linear.convolve import multiply
from circlet.kernels.linear.formats import quantized_scaling
from circlet.kernels.recurrent.cell import Cell, Gates, require_types
from circlet.kernels.recurrent.products import INT16_LIMITS, check_weights, row_scales, stacked
from circlet.kernels.recurrent.time_loop import Recurrence, lstm_states, rows_of
from circlet.native.memory import aligned, pack_rows
from circlet.native.routine import Call
from circlet.native.routines.integer_lstm import IntegerLstm
from circlet.native.routines.rescale import uniform_constants
from circlet.runtime import Node, Recorder, Tensor
from circlet.targets.arithmetic import Arithmetic, Sums


def check_integer_types(cell: Cell) -> None:
    require_type(cell.source, ["int8", "int16"])
    check_weights(cell.matrices, ["int8"])
    biases = list(cell.biases.values())
    require_types(biases, *(["int32"] if cell.source.type == "int8" else ["int64", "int32"]))
    require_same_type(*biases)
    require_types([cell.projection_bias], "int32")
    require_types([cell.cell_state, *cell.peepholes.values(), *cell.norm_weights.values()], "int16")


def micro_lstm(op: Node, recorder: Recorder, cell: Cell) -> Recurrence:
    batch = op.prepared.batch
    hidden, state = _first_states(op, recorder, cell)
    scale = cell.cell_state.scale
    forms, rows = uniform_constants([2.0**-15, 2.0**-30 / scale, 2.0**-30 / cell.hidden.scale])
    clip, shift = op.options.cell_clip, round(math.log2(scale)) + 12
    limit = int(min(clip / scale, 32767)) if clip > 0 else 32768

    def step(driven: np.ndarray) -> None:
        record = IntegerLstm.Record(
            driven=driven,
            recurrent=_sums(op, recorder, cell.hidden, hidden, cell.recurrent_weights, {}),
            table=aligned(sigmoid_table(), np.uint16),
            constants=pack_rows(rows),
            units=cell.units,
            clip_low=-limit,
            clip_high=min(limit, 32767),
            left_shift=min(max(shift, 0), 15),
            right_shift=min(max(-shift, 0), 30),
            zero_point=cell.hidden.zero_point,
            cell=state,
            output=hidden,
        )
        recorder.launch(Call(IntegerLstm(cell.hidden.type, forms), record, batch, 12 * state.size))

    driven = _sums(op, recorder, cell.source, rows_of(cell.source), cell.input_weights, cell.biases)
    return Recurrence(driven, step, hidden)


def _first_states(op: Node, recorder: Recorder, cell: Cell) -> tuple[np.ndarray, np.ndarray]:
    """A target that starts each run afresh leaves the state tensors alone."""
    first = _arithmetic(op, recorder).first_output
    if first == "carried":
        return lstm_states(op, recorder, cell)
    shape = op.prepared.batch, cell.units
    hidden, state = recorder.scratch(shape, cell.hidden.dtype), recorder.scratch(shape, np.int16)
    value = cell.hidden.zero_point if first == "zero point" else 0
    recorder.copy(hidden, np.array(value, hidden.dtype))
    recorder.copy(state, np.zeros((), state.dtype))
    return hidden, state


def _arithmetic(op: Node, recorder: Recorder) -> Arithmetic:
    return recorder.arithmetic(op, *op.inputs[:2])


def _sums(
    op: Node, recorder: Recorder, source: Tensor, rows: np.ndarray, matrices: Gates, biases: Gates
) -> np.ndarray:
    """As int16 with 12 fraction bits."""
    weights = stacked(matrices.values(), biases.values(), source)
    ratios = source.scale * row_scales(matrices.values()).astype(np.float64) * 2**12
    rule = _arithmetic(op, recorder).rounding(Sums(None, False, op.options))
    scaling = quantized_scaling(rule, ratios, source.zero_point, "int16", INT16_LIMITS)
    sums = recorder.scratch((len(rows), weights.shape[0]), np.int16)
    multiply(op, recorder, rows, sums, weights, scaling)
    return sums
