"""Lets a custom operator hand its work to a builtin's kernel, which its file must import."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from circlet.graph.ir import Origin
from circlet.model import Options, Shape, default_options
from circlet.runtime import Context, Node, Tensor
from circlet.runtime.registry import KERNELS


def configure_builtin(
    op: Node, context: Context, name: str, inputs: Sequence[Tensor], fields: Mapping[str, Any]
) -> Node:
    """A node that writes the outputs of `op`. `fields` are the options that are not defaults."""
    kernel = KERNELS[name]
    table = kernel.options
    operator = replace(
        op.operator,
        name=name,
        inputs=tuple(tensor.spec.index for tensor in inputs),
        options=Options(table, {**vars(default_options(table)), **fields}) if table else None,
        is_custom=False,
        custom_options=b"",
    )
    builtin = Node(kernel, [*inputs], op.outputs, (Origin(op.subgraph, operator),))
    builtin.check_operands()
    kernel.configure(builtin, context)
    return builtin


def stand_in(
    source: Tensor, shape: Shape, read: Callable[[], np.ndarray] | None, type: str | None = None
) -> Tensor:
    """An operand made from `source`. If that is fixed, weights made so are still packed once."""
    tensor = source.derived(shape, **{"type": type, "dtype": np.dtype(type)} if type else {})
    if read:
        tensor.make_lazy_constant(shape, read)
        tensor.identity = source.identity
    return tensor
