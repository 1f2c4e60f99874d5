"""Circle's GRU. Its state input is only the first state, and is not written."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from circlet.kernels.checks import require, require_rank, require_same_type, require_shape
from circlet.kernels.element_types import FLOAT32
from circlet.kernels.recurrent.cell import Cell, gate_inputs, present
from circlet.kernels.recurrent.float_sums import input_sums
from circlet.kernels.recurrent.products import multiply_floats
from circlet.kernels.recurrent.state import require_state, state_rows
from circlet.kernels.recurrent.time_loop import Recurrence, TimeAxis, measure, run_steps
from circlet.native.routine import Call
from circlet.native.routines.float_cells import FloatGru
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_gru(op: Node, context: Context) -> None:
    source, weights, recurrent_weights, first = (op.required_input(i) for i in (0, 1, 3, 5))
    require_same_type(*op.inputs, op.output)
    require_rank(source, 3)
    require_rank(recurrent_weights, 2)
    width = recurrent_weights.shape[1]
    # ONE's kernels ignore `time_major`: they take [steps, 1, depth], whatever it says.
    declared = source.spec.shape
    is_column = source.shape[1] == 1 or (declared[1:2] == (1,) and declared[0] > 1)
    is_time_major = op.options.time_major or (is_column and first.size == width)
    steps, batch = measure(source, is_time_major)
    require_shape(weights, (3 * width, source.shape[2]))
    require_shape(recurrent_weights, (3 * width, width))
    for bias in present(map(op.optional_input, (2, 4))):
        require_shape(bias, (3 * width,))
    require_state(op, context, first, batch, width)
    require(steps or op.options.return_sequences, f"{source} has no last step to return")
    kept = steps if op.options.return_sequences else 1
    op.output.shape = (kept, batch, width) if is_time_major else (batch, kept, width)
    biases = gate_inputs(op, 2, "h", "h", is_optional=True)
    cell = Cell(source, {"h": weights}, {"h": recurrent_weights}, biases, first)
    op.prepared = TimeAxis([cell], steps, batch, is_time_major, _recur)


def execute_kernel_gru(op: Node, recorder: Recorder) -> None:
    time_axis, output = op.prepared, op.output.array
    if output.size == 0:
        return
    if op.options.return_sequences:
        target = time_axis.by_time(output)
    else:  # each step overwrites the one before
        last = output.reshape(time_axis.batch, -1)
        target = as_strided(last, (time_axis.steps, *last.shape), (0, *last.strides))
    run_steps(op, recorder, time_axis.cells[0], target)


def _recur(op: Node, recorder: Recorder, cell: Cell) -> Recurrence:
    hidden = recorder.scratch((op.prepared.batch, op.output.shape[2]), np.float32)
    recorder.copy(hidden, state_rows(op, recorder, cell.hidden, *hidden.shape))

    def step(driven: np.ndarray) -> None:
        recurrent, bias = (
            recorder.scratch(driven.shape, np.float32),
            present([op.optional_input(4)]),
        )
        multiply_floats(op, recorder, hidden, recurrent, cell.recurrent_weights.values(), bias)
        record = FloatGru.Record(driven, recurrent, hidden.shape[1], hidden)
        recorder.launch(Call(FloatGru(), record, len(hidden), 6 * hidden.size))

    return Recurrence(input_sums(op, recorder, cell), step, hidden)


register(
    "GRU",
    configure_kernel_gru,
    execute_kernel_gru,
    types=FLOAT32,
    inputs=6,
    optional=[2, 4],
    options="GRUOptions",
    is_pure=False,  # a loop's body cannot be recorded while folding
)
