"""LiteRT's int8 LSTMs, for the forms that tflite-micro lacks."""

import numpy as np

from circlet.kernels.linear.convolve import multiply
from circlet.kernels.linear.formats import quantized_scaling
from circlet.kernels.recurrent import short_curves
from circlet.kernels.recurrent.cell import Cell, present
from circlet.kernels.recurrent.integer_gates import (
    GateArithmetic,
    clip_steps,
    float32_ratio,
    rescalers_for,
)
from circlet.kernels.recurrent.products import row_scales, stacked
from circlet.kernels.recurrent.time_loop import Recurrence, lstm_states, rows_of
from circlet.native.rounding import INT32_MAX, INT32_MIN
from circlet.native.routine import Call
from circlet.native.routines.integer_cells import CellOutput, CellState
from circlet.native.routines.integer_gates import GateSum
from circlet.native.routines.pieces import count_pieces
from circlet.runtime import Node, Recorder, Tensor


def litert_lstm(form: GateArithmetic, op: Node, recorder: Recorder, cell: Cell) -> Recurrence:
    hidden, state = lstm_states(op, recorder, cell)
    output = hidden if cell.projection is None else recorder.scratch(state.shape, form.output_dtype)

    def step(driven: np.ndarray) -> None:
        products = driven, _products(op, recorder, form, hidden, is_recurrent=True)
        early = {gate: _gate(recorder, form, gate, products, state) for gate in form.gates[:-1]}
        recorder.launch(_state_call(form, state, early))
        shown = _gate(recorder, form, "o", products, state)  # it peeps at the new state
        recorder.launch(_output_call(form, output, state, shown))
        if cell.projection is not None:
            _project(op, recorder, form, cell.projection, output, hidden)

    driven = _products(op, recorder, form, rows_of(cell.source), is_recurrent=False)
    return Recurrence(driven, step, hidden)


def _products(
    op: Node, recorder: Recorder, form: GateArithmetic, rows: np.ndarray, is_recurrent: bool
) -> np.ndarray:
    """For the gates in use, as int32 at the scales that the form asks for."""
    cell, scales = form.cell, form.product_scales[is_recurrent]
    source, by_gate = (
        (cell.hidden, cell.recurrent_weights) if is_recurrent else (cell.source, cell.input_weights)
    )
    matrices = [by_gate[gate] for gate in form.gates]
    biases = () if is_recurrent or cell.norm_weights else cell.biases.values()
    divisors = np.repeat([scales[gate] for gate in form.gates], cell.units)
    ratios = float32_ratio(row_scales(matrices), source.scale, divisors)
    limits = 0, INT32_MIN, INT32_MAX
    scaling = quantized_scaling("twice", ratios, source.zero_point, "int32", limits)
    products = recorder.scratch((len(rows), len(ratios)), np.int32)
    multiply(op, recorder, rows, products, stacked(matrices, biases, source), scaling)
    return products


def _gate(
    recorder: Recorder,
    form: GateArithmetic,
    gate: str,
    products: tuple[np.ndarray, np.ndarray],
    state: np.ndarray,
) -> np.ndarray:
    """Its input."""
    values, units = recorder.scratch(state.shape, np.int16), state.shape[1]
    driven, recurrent = (array[:, form.gates.index(gate) * units :] for array in products)
    record = GateSum.Record(values, driven, recurrent, len(form.gates) * units, units, state)
    recorder.launch(form.sum_call(gate, record))
    if form.cell.norm_weights:
        recorder.launch(form.norm_call(gate, values))
    return values


def _state_call(form: GateArithmetic, state: np.ndarray, gates: dict[str, np.ndarray]) -> Call:
    record = CellState.Record(
        state=state,
        admitted=gates.get("i"),
        kept=gates["f"],
        candidate=gates["g"],
        logistic=short_curves.logistic(form.has_float_curves),
        tanh=short_curves.tanh(12, form.has_float_curves),
        length=state.size,
        shift=30 + form.power,
        limit=form.clip or 32768,
    )
    return Call(CellState("i" not in gates), record, count_pieces(state.size), 8 * state.size)


def _output_call(
    form: GateArithmetic, output: np.ndarray, state: np.ndarray, shown: np.ndarray
) -> Call:
    ratios = [float32_ratio(2**-15, 2**-15, form.output_scale)] if output.dtype == np.int8 else []
    forms, constants = rescalers_for(ratios)
    record = CellOutput.Record(
        target=output,
        state=state,
        shown=shown,
        logistic=short_curves.logistic(form.has_float_curves),
        tanh=short_curves.tanh(-form.power, form.has_float_curves),
        length=state.size,
        constants=constants,
        zero_point=form.output_zero_point,
    )
    return Call(CellOutput(forms), record, count_pieces(state.size), 6 * state.size)


def _project(
    op: Node,
    recorder: Recorder,
    form: GateArithmetic,
    matrix: Tensor,
    source: np.ndarray,
    target: np.ndarray,
) -> None:
    hidden = form.cell.hidden
    ratios = float32_ratio(row_scales([matrix]), form.output_scale, hidden.scale)
    clip = clip_steps(op.options.proj_clip, op.output.scale, 127)
    limits = (hidden.zero_point, -clip, clip) if clip else (hidden.zero_point, -128, 127)
    rule = "twice" if source.dtype == np.int8 else "wide"
    scaling = quantized_scaling(rule, ratios, form.output_zero_point, "int8", limits)
    weights = stacked([matrix], present([form.cell.projection_bias]))
    multiply(op, recorder, source, target, weights, scaling)
