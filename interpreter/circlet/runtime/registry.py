"""The configure/execute pair of each operator."""

from collections.abc import Callable, Collection

from circlet.graph import Context, Node
from circlet.graph.kernel import MANY, Kernel
from circlet.runtime.recorder import Recorder

__all__ = ["INTERNAL_KERNELS", "KERNELS", "MANY", "execute_kernel_nothing", "register"]

KERNELS: dict[str, Kernel] = {}
INTERNAL_KERNELS: dict[str, Kernel] = {}  # apart, since a file's custom operator may have any name


def register(
    name: str,
    configure: Callable[[Node, Context], None],
    execute: Callable[[Node, Recorder], None],
    *,
    types: Collection[str] = (),
    typed_by: int | None = 0,
    inputs: int | tuple[int, int] = 1,
    outputs: int | tuple[int, int] = 1,
    optional: Collection[int] = (),
    options: str | None = None,
    is_pure: bool = True,
    runs_subgraphs: bool = False,
    declare: Callable[[Node, Context], None] | None = None,
    is_internal: bool = False,
) -> None:
    """Add an operator: builtin, custom, or one that only passes make.

    `types` are those that input number `typed_by` may have; None stands for the first output.
    An arity is a count or (least, most). `optional` lists the inputs that may be left out.
    `options` names the table that `op.options` is. An operator that has state, is random or runs
    a subgraph is not pure, and so never folded into a constant. `declare` runs at load, on
    tensors that have no shapes yet, whether or not a plan reaches the operator.
    """
    inputs, outputs = ((n, n) if isinstance(n, int) else n for n in (inputs, outputs))
    # A name may come twice, since an import that Ctrl-C has cut short is begun again.
    (INTERNAL_KERNELS if is_internal else KERNELS)[name] = Kernel(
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
        is_internal=is_internal,
    )


def execute_kernel_nothing(op: Node, recorder: Recorder) -> None:
    """For an operator whose outputs configure makes constants."""
