"""The neighbours whose work a layer can do on its way. No integer changes.

A layer's `op.prepared` starts with its Layer; a convolution's goes on with its windows.
"""

import numpy as np

from circlet.kernels.activation import float_limits
from circlet.kernels.linear.layer import Scaling
from circlet.runtime import Node
from circlet.runtime.fusion import RULES

_CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D")
_CLAMPS = ("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1")


def absorb_activation(op: Node, activation: Node) -> Node | None:
    if activation.name in _CLAMPS and (scaling := _unclamped_float_scaling(op)):
        return _take_over(op, activation, scaling._replace(limits=float_limits(activation.name)))
    return None


def absorb_residual(op: Node, add: Node) -> Node | None:
    scaling = _unclamped_float_scaling(op)
    if add.name != "ADD" or scaling is None or scaling.residual is not None:
        return None
    activation = add.options.fused_activation_function
    [residual] = (tensor for tensor in add.inputs if tensor is not op.output)
    is_dense = op.prepared[0].weights.shape[3] > 1  # the depthwise routine adds none
    if not is_dense or activation not in ("NONE", *_CLAMPS) or residual.shape != op.output.shape:
        return None
    op.inputs.append(residual)
    return _take_over(op, add, scaling._replace(limits=float_limits(activation), residual=residual))


def absorb_padding(pad: Node, op: Node) -> Node | None:
    if pad.name != "PAD" or op.name not in _CONVOLUTIONS or op.inputs[0] is not pad.output:
        return None
    source, (layer, windows) = pad.inputs[0], op.prepared
    batch, *margins, channels = pad.prepared
    is_plain = len(pad.inputs) == 2 and batch == channels == [0, 0] and source.size > 0
    if not is_plain or not isinstance(layer.scaling, Scaling):
        return None
    moved = tuple(
        window._replace(size=size, before=window.before + before)
        for window, size, (before, _) in zip(windows, source.shape[1:3], margins, strict=True)
    )
    op.inputs[0], op.prepared = source, (layer, moved)
    return op


def _unclamped_float_scaling(op: Node) -> Scaling | None:
    if op.name not in (*_CONVOLUTIONS, "FULLY_CONNECTED") or op.output.type != "float32":
        return None
    scaling, activation = op.prepared[0].scaling, op.options.fused_activation_function
    is_open = (
        isinstance(scaling, Scaling) and activation == "NONE" and np.isinf(scaling.limits).all()
    )
    return scaling if is_open else None


def _take_over(op: Node, follower: Node, scaling: Scaling) -> Node:
    layer, *rest = op.prepared
    op.prepared, op.outputs = (layer._replace(scaling=scaling), *rest), follower.outputs
    return op


RULES.extend([absorb_activation, absorb_residual, absorb_padding])
