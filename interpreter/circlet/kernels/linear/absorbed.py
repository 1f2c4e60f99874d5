"""The neighbours' work that passes may hand to a layer, as attributes. No integer changes."""

import numpy as np

from circlet.kernels.linear.layer import Scaling
from circlet.kernels.linear.weighted_sum import Layer
from circlet.native.routines.epilogue import pack_limits
from circlet.runtime import Context, Node


def accept_neighbours(op: Node, context: Context, layer: Layer, has_windows: bool) -> None:
    """For configure."""
    if not isinstance(layer.scaling, Scaling):
        return
    accepted = {"padding"} if has_windows else set()
    is_finished = op.options.fused_activation_function != "TANH" and len(op.outputs) == 1
    if op.output.type == "float32" and is_finished:
        accepted.add("epilogue")
    if layer.weights.shape[3] > 1 or not has_windows:  # the depthwise routine takes none
        accepted.add("residual")
    if all(context.is_fixed(tensor) for tensor in layer.weights.tensors if tensor):
        accepted.add("channels")  # their values are packed with the bias
    op.accepts = frozenset(accepted)


def with_epilogue(op: Node, layer: Layer) -> tuple[np.ndarray, Layer]:
    """The output's array in the shape of the layer's own result, and the layer."""
    scaling, followers = layer.scaling, op.attributes.get("epilogue")
    if not followers or not isinstance(scaling, Scaling):
        return op.output.array, layer
    _, (function, parameters), shape, residual, by_channel = followers
    epilogue = scaling.epilogue._replace(
        function=function,
        channel_operands=len(by_channel),
        clamps=op.options.fused_activation_function != "NONE",
    )
    scaling = scaling._replace(
        epilogue=epilogue,
        limits=pack_limits(scaling.limits, parameters),
        factors=tuple(tensor.array.reshape(-1) for tensor in by_channel),
        residual=residual[0] if residual else None,
    )
    return op.output.array.reshape(shape), layer._replace(scaling=scaling)
