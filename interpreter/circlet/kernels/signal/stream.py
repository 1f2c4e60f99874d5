"""Streams of samples, which run along a tensor's last axis."""

import numpy as np

from circlet.kernels.carried import carried
from circlet.kernels.checks import require
from circlet.runtime import Node, Recorder, Tensor


def extend_stream(op: Node, recorder: Recorder, length: int) -> np.ndarray:
    """Record steps that put the `length` samples before the input in front of it, and give that."""
    source = op.inputs[0].array
    *channels, count = source.shape
    history = carried(op, recorder, "history", (*channels, length), source.dtype)
    stream = recorder.scratch((*channels, length + count), source.dtype)
    recorder.copy(stream[..., :length], history)
    recorder.copy(stream[..., length:], source)
    recorder.copy(history, stream[..., count:])
    return stream


def last_length(tensor: Tensor) -> int:
    require(tensor.rank > 0, f"{tensor} is a scalar, expected samples along its last axis")
    return tensor.shape[-1]
