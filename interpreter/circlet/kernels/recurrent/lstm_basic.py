"""LSTM's basic kernel: one matrix for all gates, over the source joined to the last output."""

import math

import numpy as np

from circlet.errors import DeclarationError
from circlet.kernels.checks import require_rank, require_same_type, require_shape, require_type
from circlet.kernels.elementwise.sigmoid_table import is_power_of_two
from circlet.kernels.linear.convolve import multiply
from circlet.kernels.linear.formats import describe_weights, float_scaling, quantized_scaling
from circlet.kernels.recurrent.cell import require_types
from circlet.kernels.recurrent.products import INT16_LIMITS
from circlet.kernels.recurrent.short_curves import logistic, tanh
from circlet.kernels.recurrent.state import require_state, state_rows
from circlet.kernels.recurrent.time_loop import require_output_count
from circlet.native.routine import Call
from circlet.native.routines.float_cells import FloatLstm
from circlet.native.routines.integer_cells import BasicCell
from circlet.runtime import Context, Node, Recorder


def configure_basic(op: Node, context: Context) -> None:
    if len(op.operator.inputs) != 5:
        raise DeclarationError(f"the number of inputs is {len(op.operator.inputs)}, expected 5")
    require_output_count(op, 4)
    source, hidden, weights, bias, state = (op.required_input(position) for position in range(5))
    output, new_state, joined, sums = op.outputs
    require_type(source, ["float32", "uint8"])
    require_same_type(source, hidden, weights, output, joined)
    for tensor in (source, hidden):
        require_rank(tensor, 2)
    (batch, depth), units = source.shape, hidden.shape[1]
    for tensor in (hidden, state):
        require_shape(tensor, (hidden.shape[0], units))
        require_state(op, context, tensor, batch, units)
    require_shape(weights, (4 * units, depth + units))
    require_shape(bias, (4 * units,))
    output.shape = new_state.shape = batch, units
    joined.shape, sums.shape = (batch, depth + units), (batch, 4 * units)
    described = describe_weights(weights, bias, (4 * units, 1, 1, depth + units))
    if source.type == "float32":
        require_same_type(source, bias, state, new_state, sums)
        op.prepared = described, float_scaling()
        return
    require_type(bias, ["int32"])
    require_types([state, new_state, sums], "int16")
    if not is_power_of_two(new_state.scale, -11):
        raise DeclarationError(f"{new_state} has the scale {new_state.scale:g}, expected 2**-11")
    if not weights.quantization.is_per_tensor:
        raise DeclarationError(f"{weights} has several scales, expected one")
    ratios = np.full(4 * units, bias.scale * 2**12)
    op.prepared = described, quantized_scaling("twice", ratios, 128, "int16", INT16_LIMITS)


def execute_basic(op: Node, recorder: Recorder) -> None:
    source = op.inputs[0]
    output, new_state, joined, sums = (tensor.array for tensor in op.outputs)
    (batch, depth), units = source.shape, output.shape[1]
    hidden, state = (state_rows(op, recorder, op.inputs[i], batch, units) for i in (1, 4))
    recorder.copy(joined[:, :depth], source.array)
    recorder.copy(joined[:, depth:], hidden)
    if output.size == 0:
        return
    multiply(op, recorder, joined, sums, *op.prepared)
    recorder.copy(new_state, state)
    if source.type == "float32":
        record = FloatLstm.Record(
            sums, np.zeros_like(sums), None, units, math.inf, new_state, output
        )
        recorder.launch(Call(FloatLstm("igfo", "TANH"), record, batch, 10 * output.size))
    else:
        arrays = sums, new_state, output, logistic(False), tanh(12, False)
        recorder.launch(
            Call(BasicCell(), BasicCell.Record(*arrays, units), batch, 14 * output.size)
        )
    recorder.copy(hidden, output)
    recorder.copy(state, new_state)
