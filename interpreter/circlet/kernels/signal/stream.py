"""Streams of samples, which run along a tensor's last axis."""

import numpy as np

from circlet.kernels.carried import carried
from circlet.kernels.checks import require
from circlet.runtime import Node, RuntimeGraph, Tensor


def extend_stream(op: Node, graph: RuntimeGraph, length: int) -> np.ndarray:
    """Record steps that put the `length` samples before the input in front of it, and give that."""
    source = op.inputs[0].array
    *channels, count = source.shape
    history = carried(op, graph, "history", (*channels, length), source.dtype)
    stream = graph.scratch((*channels, length + count), source.dtype)
    graph.copy(stream[..., :length], history)
    graph.copy(stream[..., length:], source)
    graph.copy(history, stream[..., count:])
    return stream


def last_length(tensor: Tensor) -> int:
    require(tensor.rank > 0, f"{tensor} is a scalar, expected samples along its last axis")
    return tensor.shape[-1]
