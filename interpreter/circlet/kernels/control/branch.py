"""IF, STABLEHLO_CASE and STABLEHLO_COMPOSITE: each runs one subgraph, once."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from circlet.errors import DeclarationError
from circlet.kernels.checks import require_one_value
from circlet.kernels.control.subgraphs import (
    PASSED_TYPES,
    compute_all,
    configure_call,
    require_interface,
    stored_options,
)
from circlet.runtime import Context, Node, Recorder, Tensor, register
from circlet.runtime.registry import MANY


def declare_kernel_branch(op: Node, context: Context) -> None:
    branches, _, arguments = _parts(op)
    if not branches:
        raise DeclarationError("it has no branch")
    for index in branches:
        subgraph = context.model.subgraphs[index]
        require_interface(subgraph, arguments, [tensor.type for tensor in op.outputs])


def configure_kernel_branch(op: Node, context: Context) -> None:
    branches, selector, arguments = _parts(op)
    if selector is not None:
        require_one_value(selector)
    configure_call(op, context, branches, arguments)


def execute_kernel_branch(op: Node, recorder: Recorder) -> None:
    branches, selector, arguments = _parts(op)
    module, first_argument = recorder.module, len(op.inputs) - len(arguments)

    def run(*arrays: np.ndarray) -> list[np.ndarray]:
        choice = 0 if selector is None else int(arrays[0].item())
        index = branches[choice if 0 <= choice < len(branches) else -1]
        module.count_iteration()
        return module.runners[index].run(arrays[first_argument:])

    compute_all(op, recorder, run)


def _parts(op: Node) -> tuple[Sequence[int], Tensor | None, Sequence[Tensor]]:
    """The subgraphs, the tensor whose value is a place among them, and their arguments."""
    options = stored_options(op)
    if op.name == "STABLEHLO_COMPOSITE":
        return [options.decomposition_subgraph_index], None, op.inputs
    if op.name == "IF":
        branches = [options.else_subgraph_index, options.then_subgraph_index]
    else:
        branches = options.branch_subgraph_indices
    return branches, op.inputs[0], op.inputs[1:]


_register = partial(
    register,
    configure=configure_kernel_branch,
    execute=execute_kernel_branch,
    declare=declare_kernel_branch,
    outputs=(0, MANY),
    is_pure=False,
    runs_subgraphs=True,
)
_register("IF", types=["bool"], inputs=(1, MANY), options="IfOptions")
_register("STABLEHLO_CASE", types=["int32"], inputs=(1, MANY), options="StablehloCaseOptions")
_register(
    "STABLEHLO_COMPOSITE", types=PASSED_TYPES, inputs=(0, MANY), options="StableHLOCompositeOptions"
)
