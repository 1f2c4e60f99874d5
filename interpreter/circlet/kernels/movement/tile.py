"""TILE and BROADCAST_TO, which ONE also writes as the custom operator BroadcastTo."""

import numpy as np

from circlet.kernels.checks import integers_of, require, require_rank, shape_in
from circlet.kernels.element_types import ANY
from circlet.kernels.movement.views import configure_view, execute_kernel_view
from circlet.runtime import Context, Node, register


def configure_kernel_tile(op: Node, context: Context) -> None:
    shape, counts = op.inputs[0].shape, integers_of(context, op.inputs[1])
    require(
        len(counts) == len(shape) and min(counts, default=0) >= 0,
        f"the multiples are {counts}, expected 0 or more for each axis of {list(shape)}",
    )
    pairs = list(zip(counts, shape, strict=True))
    single = [n for length in shape for n in (1, length)]
    repeated = [n for pair in pairs for n in pair]
    configure_view(
        op,
        context,
        lambda values: np.broadcast_to(values.reshape(single), repeated),
        [count * length for count, length in pairs],
    )


def configure_kernel_broadcast_to(op: Node, context: Context) -> None:
    source, shape_tensor = op.inputs
    require_rank(shape_tensor, 1)
    shape = shape_in(context, shape_tensor)
    pairs = zip(source.shape[::-1], shape[::-1], strict=False)
    require(
        source.rank <= len(shape) and all(length in (1, wanted) for length, wanted in pairs),
        f"the shape {list(source.shape)} does not broadcast to {shape}",
    )
    configure_view(op, context, lambda values: np.broadcast_to(values, shape), shape)


register("TILE", configure_kernel_tile, execute_kernel_view, types=ANY, inputs=2)
for _name in ("BROADCAST_TO", "BroadcastTo"):
    register(_name, configure_kernel_broadcast_to, execute_kernel_view, types=ANY, inputs=2)
