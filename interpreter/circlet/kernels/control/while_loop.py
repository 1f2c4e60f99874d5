"""WHILE. If no turn changes a shape, it is a loop on the tape, and its outputs carry the values."""

from functools import partial

import numpy as np

from circlet.errors import DeclarationError, ExecutionError
from circlet.graph import Graph
from circlet.kernels.checks import require_same_type
from circlet.kernels.control.subgraphs import (
    PASSED_TYPES,
    leave_to_the_run,
    record_once,
    record_region,
    require_interface,
    result_shapes,
    stored_options,
)
from circlet.runtime import Context, Node, Recorder, register
from circlet.runtime.recorder import Calls
from circlet.runtime.registry import MANY


def declare_kernel_while(op: Node, context: Context) -> None:
    if len(op.outputs) != len(op.inputs):
        raise DeclarationError(f"it has {len(op.inputs)} inputs, but {len(op.outputs)} outputs")
    for source, output in zip(op.inputs, op.outputs, strict=True):
        require_same_type(source, output)
    stored_options(op)
    condition, body = op.callees
    require_interface(condition, op.inputs, ["bool"])
    require_interface(body, op.inputs, [tensor.type for tensor in op.inputs])


def configure_kernel_while(op: Node, context: Context) -> None:
    shapes = [tensor.shape for tensor in op.inputs]
    arguments, destinations = [], []
    for source, output, is_kept in zip(op.inputs, op.outputs, _kept(op.callees[1]), strict=True):
        output.shape = source.shape
        arguments.append(source if is_kept else output)
        destinations.append(None if is_kept else output)
    condition, body = (context.infer_region(callee, arguments) for callee in op.callees)
    if body is None or result_shapes(body) != shapes:
        leave_to_the_run(op, [None] * len(shapes))
    elif not (condition and condition.is_static and body.is_static and _gives_one(condition)):
        leave_to_the_run(op, shapes)
    else:
        op.regions, body.destinations = [condition, body], destinations
        _offer_memory(op, context)


def execute_kernel_while(op: Node, recorder: Recorder) -> None:
    if not op.regions:
        _invoke(op, recorder)
        return
    for source, output in zip(op.inputs, op.outputs, strict=True):
        if not output.is_constant:
            recorder.copy(output.array, source.array)
    condition, body, *hoisted = op.regions
    if hoisted:
        has_begun = recorder.scratch((), bool)
        recorder.copy(has_begun, np.array(False))

    def record_turn() -> None:
        if hoisted:
            record_once(recorder, has_begun, hoisted[0])
        record_region(recorder, body)

    recorder.loop(partial(recorder.record, condition), condition.outputs[0].array, record_turn)


def _kept(body: Graph) -> list[bool]:
    """Which values each turn hands on as they are."""
    return [taken is given for taken, given in zip(body.inputs, body.outputs, strict=True)]


def _gives_one(condition: Graph) -> bool:
    return condition.outputs[0].size == 1


def _offer_memory(op: Node, context: Context) -> None:
    changed = op.regions[1].destinations
    for source, output, is_changed in zip(op.inputs, op.outputs, changed, strict=True):
        if is_changed:
            context.overwrite(output, source)
        elif source.is_constant:
            output.take_values(source)
        else:
            context.alias(output, source)


def _invoke(op: Node, recorder: Recorder) -> None:
    (condition, body), budget = op.callees, recorder.budget
    arrays = [tensor.array for tensor in op.inputs]
    is_passed_on = [tensor in body.inputs for tensor in body.outputs]

    def turns() -> Calls:
        values = arrays
        while _holds((yield condition, values)[0]):
            budget.count_turn()
            # What the body computed lies in memory that its next turn overwrites.
            results = zip((yield body, values), is_passed_on, strict=True)
            values = [value if is_kept else budget.hold(value.copy()) for value, is_kept in results]
        return values

    recorder.invoke(op, turns)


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
