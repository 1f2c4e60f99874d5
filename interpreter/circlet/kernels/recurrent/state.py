"""The state tensors of a recurrent layer, which a file declares for one batch size.

Each other size is a set of streams with state of its own, whose rows start like the declared ones.
"""

import numpy as np

from circlet.budget import STEP_WORK
from circlet.errors import DeclarationError
from circlet.graph.state import initial_value
from circlet.kernels.carried import carried
from circlet.kernels.checks import require
from circlet.runtime import Context, Node, Recorder, Tensor


def require_state(op: Node, context: Context, state: Tensor, batch: int, width: int) -> None:
    if state.is_quantized and not state.quantization.scales.all():  # a constant may have it
        raise DeclarationError(f"{state} has the scale 0, but a state needs one above 0")
    if state.size == batch * width:
        return
    fault = (
        f"{state} has shape {list(state.shape)}, expected {width} values for each of {batch} rows"
    )
    source = op.inputs[0]
    is_declared = state.is_constant or (state.is_state and state.spec.is_variable)
    has_rows = state.size and width and state.size % width == 0
    require(is_declared and has_rows and source.shape != source.spec.shape, fault)
    rows = _initial_rows(state, width)
    context.budget.spend(rows.size)
    require((rows == rows[0]).all(), f"{fault}, since its rows start from different values")
    is_private = state.is_constant or not _is_used_elsewhere(op, context, state.spec.index)
    require(is_private, f"{fault}, since the graph uses it elsewhere too")


def _initial_rows(state: Tensor, width: int) -> np.ndarray:
    return (state.array if state.is_constant else initial_value(state.spec)).reshape(-1, width)


def _is_used_elsewhere(op: Node, context: Context, index: int) -> bool:
    subgraph = context.model.subgraphs[op.subgraph]
    context.budget.spend(STEP_WORK * len(subgraph.operators))
    return index in subgraph.outputs or any(
        index in other.outputs or (index in other.inputs and other.index != op.operator.index)
        for other in subgraph.operators
    )


def state_rows(op: Node, recorder: Recorder, state: Tensor, batch: int, width: int) -> np.ndarray:
    """To be updated in place."""
    if state.size == batch * width:
        return recorder.writable(state).reshape(batch, width)
    first = _initial_rows(state, width)[0]
    if state.is_state:
        return carried(
            op, recorder, f"tensor {state.spec.index}", (batch, width), first.dtype, first
        )
    rows = recorder.scratch((batch, width), first.dtype)
    recorder.copy(rows, first)
    return rows
