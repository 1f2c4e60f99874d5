"""The configure/execute pair of each operator."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from circlet.runtime.graph import RuntimeGraph
    from circlet.runtime.node import Node

    Phase = Callable[[Node, RuntimeGraph], None]

MANY = 2**31  # as the upper end of an arity


class Kernel(NamedTuple):
    name: str
    configure: Phase
    execute: Phase
    types: tuple[str, ...]
    typed_by: int | None
    inputs: tuple[int, int]
    outputs: tuple[int, int]
    optional: Collection[int]
    options: str | None
    is_pure: bool
    runs_subgraphs: bool = False
    declare: Phase | None = None


KERNELS: dict[str, Kernel] = {}


def register(
    name: str,
    configure: Phase,
    execute: Phase,
    *,
    types: Collection[str],
    typed_by: int | None = 0,
    inputs: int | tuple[int, int] = 1,
    outputs: int | tuple[int, int] = 1,
    optional: Collection[int] = (),
    options: str | None = None,
    is_pure: bool = True,
    runs_subgraphs: bool = False,
    declare: Phase | None = None,
) -> None:
    """Add an operator, builtin or custom.

    `types` are those that input number `typed_by` may have; None stands for the first output.
    An arity is a count or (least, most). `optional` lists the inputs that may be left out.
    `options` names the table that `op.options` is. An operator that has state, is random or runs
    a subgraph is not pure, and so never folded into a constant. `declare` runs once, at load, on
    tensors that have no shapes yet, whether or not a plan reaches the operator.
    """
    if name in KERNELS:
        raise ValueError(f"{name} is registered twice")
    inputs, outputs = ((n, n) if isinstance(n, int) else n for n in (inputs, outputs))
    KERNELS[name] = Kernel(
        name=name,
        configure=configure,
        execute=execute,
        types=tuple(types),
        typed_by=typed_by,
        inputs=inputs,
        outputs=outputs,
        optional=optional,
        options=options,
        is_pure=is_pure,
        runs_subgraphs=runs_subgraphs,
        declare=declare,
    )


def execute_kernel_nothing(op: Node, graph: RuntimeGraph) -> None:
    """For an operator whose outputs configure makes constants."""
