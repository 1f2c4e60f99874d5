"""The neighbours' work that passes may hand to a layer, as attributes. No integer changes."""

from circlet.kernels.activation import float_limits
from circlet.kernels.linear.layer import Scaling
from circlet.kernels.linear.weighted_sum import Layer
from circlet.kernels.window import Window
from circlet.runtime import Node


def accept_neighbours(op: Node, layer: Layer, has_windows: bool) -> None:
    """For configure."""
    if not isinstance(layer.scaling, Scaling):
        return
    accepted = {"padding"} if has_windows else set()
    if op.output.type == "float32" and op.options.fused_activation_function == "NONE":
        is_dense = layer.weights.shape[3] > 1  # the depthwise routine adds no residual
        accepted |= {"clamp", "residual"} if is_dense else {"clamp"}
    op.accepts = frozenset(accepted)


def with_epilogue(op: Node, layer: Layer) -> Layer:
    scaling = layer.scaling
    if not isinstance(scaling, Scaling):
        return layer
    if clamp := op.attributes.get("clamp"):
        scaling = scaling._replace(limits=float_limits(clamp))
    return layer._replace(scaling=scaling._replace(residual=op.attributes.get("residual")))


def with_padding(op: Node, windows: tuple[Window, ...]) -> tuple[Window, ...]:
    """The source is then the image as it was before the PAD."""
    if "padding" not in op.attributes:
        return windows
    axes = zip(windows, op.inputs[0].shape[1:3], op.attributes["padding"], strict=True)
    return tuple(each._replace(size=size, before=each.before + more) for each, size, more in axes)
