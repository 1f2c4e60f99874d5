"""CALL_ONCE. Where nothing can tell the difference, its subgraph runs at load, outside any tape."""

from itertools import takewhile

import numpy as np

from circlet.graph.context import Environment
from circlet.graph.state import ArrayCell
from circlet.kernels.control.subgraphs import record_once, require_interface, stored_options
from circlet.model.flow import called_subgraphs
from circlet.runtime import Context, Node, Recorder, register
from circlet.runtime.recorder import Calls


def declare_kernel_call_once(op: Node, context: Context) -> None:
    environment, index = context.environment, stored_options(op).init_subgraph_index
    require_interface(op.callees[0], [], [])
    leading = environment.memo.remember("initializers", lambda: _leading_calls(environment))
    environment.initializers[:] = leading
    op.is_settled = index in leading
    if not op.is_settled:
        _has_run(op, context)


def configure_kernel_call_once(op: Node, context: Context) -> None:
    region = context.infer_region(op.callees[0], [])
    if region and region.is_static:
        op.regions = [region]


def execute_kernel_call_once(op: Node, recorder: Recorder) -> None:
    has_run, [callee] = _has_run(op, recorder), op.callees

    def calls() -> Calls:
        if not has_run:
            yield callee, []
            has_run[...] = True
        return []

    if op.regions:
        record_once(recorder, has_run, op.regions[0])
    else:
        recorder.invoke(op, calls)


def _has_run(op: Node, context: Context) -> np.ndarray:
    name = f"subgraph {op.callees[0].subgraph} has run"
    return context.state.cell(name, lambda: ArrayCell(context.budget, name, np.array(False))).array


def _leading_calls(environment: Environment) -> list[int]:
    """The subgraphs that are called before any state is touched, wherever a caller starts."""
    subgraphs, kernels, openings = environment.model.subgraphs, environment.kernels, []
    for entry in environment.entry_points:
        if impure := [op for op in subgraphs[entry].operators if not kernels[op.name].is_pure]:
            calls = takewhile(lambda op: kernels[op.name].name == "CALL_ONCE", impure)
            openings.append([index for op in calls for index in called_subgraphs(op)])
    leading: list[int] = []
    for index, *others in zip(*openings, strict=False):
        if set(others) - {index}:
            break
        if index not in leading:
            leading.append(index)
        if any(kernels[op.name].runs_subgraphs for op in subgraphs[index].operators):
            break  # it may itself call the next one, which must then run at that point
    return leading


register(
    "CALL_ONCE",
    configure_kernel_call_once,
    execute_kernel_call_once,
    declare=declare_kernel_call_once,
    inputs=0,
    outputs=0,
    options="CallOnceOptions",
    is_pure=False,
    runs_subgraphs=True,
)
