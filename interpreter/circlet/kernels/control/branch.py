"""IF, STABLEHLO_CASE and STABLEHLO_COMPOSITE: each runs one subgraph, once."""

from collections.abc import Sequence
from functools import partial

from circlet.errors import DeclarationError
from circlet.kernels.checks import require_one_value
from circlet.kernels.control.subgraphs import (
    PASSED_TYPES,
    leave_to_the_run,
    record_region,
    require_interface,
    result_shapes,
    stored_options,
)
from circlet.runtime import Context, Node, Recorder, Tensor, register
from circlet.runtime.recorder import Calls
from circlet.runtime.registry import MANY


def declare_kernel_branch(op: Node, context: Context) -> None:
    stored_options(op)
    if not op.callees:
        raise DeclarationError("it has no branch")
    for callee in op.callees:
        require_interface(callee, _operands(op)[1], [tensor.type for tensor in op.outputs])
    if op.name == "IF":  # so that the condition's value is a place among them
        by_index = {callee.subgraph: callee for callee in op.callees}
        options = op.options
        op.callees = by_index[options.else_subgraph_index], by_index[options.then_subgraph_index]


def configure_kernel_branch(op: Node, context: Context) -> None:
    selector, arguments = _operands(op)
    if selector is not None:
        require_one_value(selector)
    arms = [arm for callee in op.callees if (arm := context.infer_region(callee, arguments))]
    if len(arms) < len(op.callees):
        leave_to_the_run(op, [None] * len(op.outputs))
        return
    choices = zip(*map(result_shapes, arms), strict=True)
    shapes = [each[0] if len(set(each)) == 1 else None for each in choices]
    if None in shapes or not all(arm.is_static for arm in arms):
        leave_to_the_run(op, shapes)
        return
    for output, result in zip(op.outputs, arms[0].outputs, strict=True):
        output.shape = result.shape
    for arm in arms:
        arm.destinations = op.outputs
    op.regions = arms


def execute_kernel_branch(op: Node, recorder: Recorder) -> None:
    selector, _ = _operands(op)
    arms = [partial(record_region, recorder, region) for region in op.regions]
    if not arms:
        _invoke(op, recorder)
    elif selector is None:
        arms[0]()
    else:
        recorder.branch(selector.array, arms)


def _invoke(op: Node, recorder: Recorder) -> None:
    (selector, arguments), callees, budget = _operands(op), op.callees, recorder.budget
    chosen, arrays = selector.array if selector else None, [tensor.array for tensor in arguments]

    def calls() -> Calls:
        choice = 0 if chosen is None else int(chosen.item())
        budget.count_turn()
        return (yield callees[choice if 0 <= choice < len(callees) else -1], arrays)

    recorder.invoke(op, calls)


def _operands(op: Node) -> tuple[Tensor | None, Sequence[Tensor]]:
    """The tensor whose value is a place among the callees, and their arguments."""
    if op.name == "STABLEHLO_COMPOSITE":
        return None, op.inputs
    return op.inputs[0], op.inputs[1:]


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
