"""LSTM, and its forms over a sequence."""

from dataclasses import replace
from functools import partial

from circlet.errors import UnsupportedError
from circlet.kernels.element_types import FLOAT32
from circlet.kernels.recurrent.cell import Cell, both_directions, gate_inputs
from circlet.kernels.recurrent.float_sums import check_float_types
from circlet.kernels.recurrent.integer_gates import gate_arithmetic
from circlet.kernels.recurrent.lstm_basic import configure_basic, execute_basic
from circlet.kernels.recurrent.lstm_float import float_lstm
from circlet.kernels.recurrent.lstm_litert import litert_lstm
from circlet.kernels.recurrent.lstm_micro import check_integer_types, micro_lstm
from circlet.kernels.recurrent.products import check_activation
from circlet.kernels.recurrent.time_loop import configure_cells, execute_kernel_recurrent
from circlet.runtime import Context, Node, Recorder, Tensor, register


def configure_kernel_lstm(op: Node, context: Context) -> None:
    if op.options.kernel_type == "BASIC":
        configure_basic(op, context)
    else:
        _configure_one_direction(op, context, None)


def execute_kernel_lstm(op: Node, recorder: Recorder) -> None:
    (execute_basic if op.options.kernel_type == "BASIC" else execute_kernel_recurrent)(op, recorder)


def configure_kernel_unidirectional_sequence_lstm(op: Node, context: Context) -> None:
    _configure_one_direction(op, context, op.options.time_major)


def configure_kernel_bidirectional_sequence_lstm(op: Node, context: Context) -> None:
    forward, backward = (
        replace(cell, auxiliary_weights=gate_inputs(op, extra, "ifgo", cell.gates, True))
        for cell, extra in ((_read_cell(op, 1, 35), 40), (_read_cell(op, 18, 37), 44))
    )
    _configure_float(op, context, both_directions(op, forward, backward, 39), op.options.time_major)


def _read_cell(op: Node, first: int, states: int) -> Cell:
    """The positions are those of the first weights and the first state."""
    gates = "fgo" if op.optional_input(first) is None else "ifgo"
    return Cell(
        source=op.inputs[0],
        input_weights=gate_inputs(op, first, "ifgo", gates),
        recurrent_weights=gate_inputs(op, first + 4, "ifgo", gates),
        peepholes=gate_inputs(op, first + 8, "ifo", gates, is_optional=True),
        biases=gate_inputs(op, first + 11, "ifgo", gates),
        projection=op.optional_input(first + 15),
        projection_bias=op.optional_input(first + 16),
        hidden=op.required_input(states),
        memory=op.required_input(states + 1),
    )


def _configure_one_direction(op: Node, context: Context, is_time_major: bool | None) -> None:
    cell = _read_cell(op, 1, 18)
    cell = replace(cell, norm_weights=gate_inputs(op, 20, "ifgo", cell.gates, is_optional=True))
    if cell.source.type == "float32":
        _configure_float(op, context, [cell], is_time_major)
        return
    configure_cells(op, context, [cell], is_time_major, micro_lstm)
    if cell.is_diagonal:
        raise UnsupportedError("diagonal recurrent weights have no established integer arithmetic")
    check_integer_types(cell)
    if _suits_micro(op, cell):
        return
    if cell.source.type != "int8":
        raise UnsupportedError(
            f"{cell.source} is {cell.source.type}, which has an established arithmetic only with "
            "four gates and TANH, and without peepholes, projection or normalisation"
        )
    specs = context.model.subgraphs[op.subgraph].tensors
    inner = [Tensor(specs[index], context.budget) for index in op.operator.intermediates]
    form = gate_arithmetic(cell, inner, op.options.cell_clip)
    op.prepared = op.prepared._replace(recur=partial(litert_lstm, form))


def _suits_micro(op: Node, cell: Cell) -> bool:
    is_plain = cell.gates == "ifgo" and not (cell.peepholes or cell.norm_weights or cell.projection)
    return is_plain and op.name != "LSTM" and op.options.fused_activation_function == "TANH"


def _configure_float(
    op: Node, context: Context, cells: list[Cell], is_time_major: bool | None
) -> None:
    check_activation(op.options.fused_activation_function)
    configure_cells(op, context, cells, is_time_major, float_lstm)
    for cell in cells:
        check_float_types(cell)


# Which inputs may be left out depends on the form, so `_read_cell` checks that.
register(
    "LSTM",
    configure_kernel_lstm,
    execute_kernel_lstm,
    types=("float32", "int8", "uint8"),
    inputs=(5, 24),
    outputs=(1, 4),
    optional=range(1, 24),
    options="LSTMOptions",
    is_pure=False,
)
register(
    "UNIDIRECTIONAL_SEQUENCE_LSTM",
    configure_kernel_unidirectional_sequence_lstm,
    execute_kernel_recurrent,
    types=("float32", "int8", "int16"),
    inputs=(20, 24),
    optional=range(1, 24),
    options="UnidirectionalSequenceLSTMOptions",
    is_pure=False,
)
register(
    "BIDIRECTIONAL_SEQUENCE_LSTM",
    configure_kernel_bidirectional_sequence_lstm,
    execute_kernel_recurrent,
    types=FLOAT32,
    inputs=48,
    outputs=(1, 2),
    optional=range(1, 48),
    options="BidirectionalSequenceLSTMOptions",
    is_pure=False,
)
