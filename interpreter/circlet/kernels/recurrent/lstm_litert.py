"""LiteRT's int8 LSTMs, for the forms that tflite-micro lacks."""

from collections.abc import Callable

import numpy as np

from circlet.kernels.linear.convolve import multiply
from circlet.kernels.linear.formats import quantized_scaling, raw_scaling
from circlet.kernels.recurrent.cell import Cell, Gates, present
from circlet.kernels.recurrent.integer_gates import GateArithmetic, clip_steps, float32_ratio
from circlet.kernels.recurrent.products import row_scales, stacked
from circlet.kernels.recurrent.time_loop import Recurrence, rows_of, state_rows
from circlet.native.rounding import saturate_16, shift_away
from circlet.runtime import Node, Recorder, Tensor


def litert_lstm(form: GateArithmetic, op: Node, recorder: Recorder, cell: Cell) -> Recurrence:
    batch = op.prepared.batch
    hidden, state = (
        state_rows(recorder, tensor, batch) for tensor in (cell.hidden, cell.cell_state)
    )
    output = hidden if cell.projection is None else recorder.scratch(state.shape, form.output_dtype)

    def update(gate: Callable[[str], np.ndarray]) -> None:
        kept = form.logistic(gate("f"))
        admitted = form.logistic(gate("i")) if "i" in form.gates else 32767 - kept
        new = shift_away(admitted * form.tanh(gate("g"), -12), 30 + form.power)
        updated = saturate_16(shift_away(kept * state, 15) + new)
        state[...] = updated = np.clip(updated, -form.clip, form.clip) if form.clip else updated
        output[...] = form.put_out(form.logistic(gate("o")) * form.tanh(updated, form.power))

    def step(driven: np.ndarray) -> None:
        recurrent = _sums(op, recorder, cell.hidden, hidden, cell.recurrent_weights, {})
        parts = (np.split(sums, len(cell.gates), axis=1) for sums in (driven, recurrent))
        sums = {gate: pair for gate, *pair in zip(cell.gates, *parts, strict=True)}
        recorder.call(lambda: update(lambda gate: form.gate_input(gate, sums[gate], state)))
        if cell.projection is not None:
            _project(op, recorder, form, cell.projection, output, hidden)

    biases = {} if cell.norm_weights else cell.biases
    driven = _sums(op, recorder, cell.source, rows_of(cell.source), cell.input_weights, biases)
    return Recurrence(driven, step, hidden)


def _sums(
    op: Node, recorder: Recorder, source: Tensor, rows: np.ndarray, matrices: Gates, biases: Gates
) -> np.ndarray:
    weights = stacked(matrices.values(), biases.values(), source)
    sums = recorder.scratch((len(rows), weights.shape[0]), np.int32)
    multiply(op, recorder, rows, sums, weights, raw_scaling("int32", source.zero_point))
    return sums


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
