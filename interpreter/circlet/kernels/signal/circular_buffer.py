"""CIRCULAR_BUFFER: the latest inputs along axis 1, for a streaming convolution.

With a stride of n, only every n-th run goes on to the operators after it.
"""

import numpy as np

from circlet.budget import STEP_WORK, Budget
from circlet.errors import UnsupportedError
from circlet.graph.state import initial_value
from circlet.kernels.carried import carried
from circlet.kernels.checks import require, require_rank, require_same_type, require_shape
from circlet.kernels.option_map import OptionMap
from circlet.model import Operator, Subgraph
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_circular_buffer(op: Node, context: Context) -> None:
    (source,), declared = op.inputs, op.output.spec.shape
    require_same_type(source, op.output)
    require_rank(source, 4)
    require(
        len(declared) == 4 and declared[1] > 0,
        f"{op.output} has shape {list(declared)}, expected [batch, slots, width, channels]",
    )
    require_shape(source, (declared[0], 1, *declared[2:]))
    op.output.shape = declared
    op.prepared = _stated_stride(op.operator) or _implied_stride(
        context.budget, op.operator, context.model.subgraphs[op.subgraph]
    )
    if op.prepared > 1:
        if op.subgraph:
            raise UnsupportedError(f"a stride of {op.prepared} works only in the main subgraph")
        op.output.is_dynamic = True  # which ends the segment, so that a run can stop here


def _stated_stride(operator: Operator) -> int:
    return max(OptionMap(operator).integer("cycles_max", -(2**31), default=0), 0)


def _implied_stride(budget: Budget, operator: Operator, subgraph: Subgraph) -> int:
    """tflite-micro's guess for files older than the option, from the buffers' shapes and order."""
    stride, strided_in_a_row = 1, 0
    budget.spend(STEP_WORK * operator.index)
    for other in subgraph.operators[: operator.index + 1]:
        if other.name == operator.name and not _stated_stride(other):
            # An earlier buffer may not have been checked yet.
            shape = subgraph.tensors[other.outputs[0]].shape if other.outputs else ()
            is_last = (strided_in_a_row, shape[2:]) == (4, (2, 96))
            stride = 1 if shape[1:2] in ((5,), (13,), (25,)) or is_last else 2
            strided_in_a_row = 0 if stride == 1 else strided_in_a_row + 1
    return stride


def execute_kernel_circular_buffer(op: Node, recorder: Recorder) -> None:
    spec = op.output.spec
    initial = initial_value(spec) if spec.is_variable else 0
    slots = carried(op, recorder, "slots", spec.shape, spec.dtype, initial)
    shifted = recorder.scratch(spec.shape, spec.dtype) if op.prepared > 1 else op.output.array
    recorder.copy(shifted[:, :-1], slots[:, 1:])
    recorder.copy(shifted[:, -1:], op.inputs[0].array)
    recorder.copy(slots, shifted)
    if op.prepared > 1:
        _record_stride(op, recorder, slots)


def _record_stride(op: Node, recorder: Recorder, slots: np.ndarray) -> None:
    phase = carried(op, recorder, "phase", (), np.int64)
    stride = op.prepared

    def advance() -> bool:
        phase[...] = (phase + 1) % stride
        return bool(phase)

    recorder.compute(op, lambda: slots, [])
    recorder.exit_if(advance)


register(
    "CIRCULAR_BUFFER",
    configure_kernel_circular_buffer,
    execute_kernel_circular_buffer,
    types=["int8"],
    is_pure=False,
)
