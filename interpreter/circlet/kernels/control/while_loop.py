"""WHILE."""

import numpy as np

from circlet.errors import DeclarationError, ExecutionError
from circlet.kernels.checks import require_same_type
from circlet.kernels.control.subgraphs import (
    PASSED_TYPES,
    compute_all,
    configure_call,
    require_interface,
    stored_options,
)
from circlet.runtime import Context, Node, Recorder, register
from circlet.runtime.registry import MANY


def declare_kernel_while(op: Node, context: Context) -> None:
    if len(op.outputs) != len(op.inputs):
        raise DeclarationError(f"it has {len(op.inputs)} inputs, but {len(op.outputs)} outputs")
    for source, output in zip(op.inputs, op.outputs, strict=True):
        require_same_type(source, output)
    condition, body = (context.model.subgraphs[index] for index in _subgraphs(op))
    require_interface(condition, op.inputs, ["bool"])
    require_interface(body, op.inputs, [tensor.type for tensor in op.inputs])


def configure_kernel_while(op: Node, context: Context) -> None:
    configure_call(op, context, _subgraphs(op), op.inputs)


def execute_kernel_while(op: Node, recorder: Recorder) -> None:
    module = recorder.module
    condition, body = (module.runners[index] for index in _subgraphs(op))
    is_passed_on = [index in body.subgraph.inputs for index in body.subgraph.outputs]

    def loop(*arrays: np.ndarray) -> list[np.ndarray]:
        values = list(arrays)
        while _holds(condition.run(values)[0]):
            module.count_iteration()
            # What the body computed lies in memory that its next turn overwrites.
            results = zip(body.run(values), is_passed_on, strict=True)
            values = [
                value if is_kept else recorder.budget.hold(value.copy())
                for value, is_kept in results
            ]
        return values

    compute_all(op, recorder, loop)


def _subgraphs(op: Node) -> tuple[int, int]:
    options = stored_options(op)
    return options.cond_subgraph_index, options.body_subgraph_index


def _holds(verdict: np.ndarray) -> bool:
    if verdict.size != 1:
        raise ExecutionError(f"the condition has shape {list(verdict.shape)}, expected one value")
    return verdict.item()


register(
    "WHILE",
    configure_kernel_while,
    execute_kernel_while,
    declare=declare_kernel_while,
    types=PASSED_TYPES,
    inputs=(0, MANY),
    outputs=(0, MANY),
    options="WhileOptions",
    is_pure=False,
    runs_subgraphs=True,
)
