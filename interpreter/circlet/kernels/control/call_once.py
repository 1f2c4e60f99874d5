"""CALL_ONCE. Where nothing can tell the difference, its subgraph runs at load, outside any tape."""

from __future__ import annotations

from itertools import takewhile
from typing import TYPE_CHECKING

import numpy as np

from circlet.kernels.control.subgraphs import configure_call, require_interface, stored_options
from circlet.model.flow import called_subgraphs
from circlet.runtime import Context, Node, Recorder, register
from circlet.runtime.state import ArrayCell

if TYPE_CHECKING:
    from circlet.runtime.module import RuntimeModule


def declare_kernel_call_once(op: Node, context: Context) -> None:
    module, index = context.module, stored_options(op).init_subgraph_index
    require_interface(module.model.subgraphs[index], [], [])
    module.initializers = module.remember("initializers", lambda: _leading_calls(module))
    if index in module.initializers:
        module.runners[context.subgraph.index].settled.add(op.operator)
    else:
        _has_run(module, index)


def configure_kernel_call_once(op: Node, context: Context) -> None:
    configure_call(op, context, [op.options.init_subgraph_index], [])


def execute_kernel_call_once(op: Node, recorder: Recorder) -> None:
    module, index = recorder.module, op.options.init_subgraph_index
    if index in module.initializers:
        return
    has_run = _has_run(module, index)

    def run() -> None:
        if not has_run:
            module.runners[index].run([])
            has_run[...] = True

    recorder.call(run)


def _has_run(module: RuntimeModule, index: int) -> np.ndarray:
    name = f"subgraph {index} has run"
    return module.state.cell(name, lambda: ArrayCell(name, np.array(False))).array


def _leading_calls(module: RuntimeModule) -> list[int]:
    """The subgraphs that are called before any state is touched, wherever a caller starts."""
    openings = []
    for entry in module.entry_points:
        operators = module.model.subgraphs[entry].operators
        if impure := [op for op in operators if not module.kernels[op.name].is_pure]:
            calls = takewhile(lambda op: op.name == "CALL_ONCE", impure)
            openings.append([index for op in calls for index in called_subgraphs(op)])
    leading: list[int] = []
    for index, *others in zip(*openings, strict=False):
        if set(others) - {index}:
            break
        if index not in leading:
            leading.append(index)
        operators = module.model.subgraphs[index].operators
        if any(module.kernels[op.name].runs_subgraphs for op in operators):
            break  # it may itself call the next one, which must then run at that point
    return leading


register(
    "CALL_ONCE",
    configure_kernel_call_once,
    execute_kernel_call_once,
    declare=declare_kernel_call_once,
    types=(),
    inputs=0,
    outputs=0,
    options="CallOnceOptions",
    is_pure=False,
    runs_subgraphs=True,
)
