"""Fused activations, as the bounds of a clamp."""

import math

import numpy as np

from circlet.errors import UnsupportedError
from circlet.kernels.halves import convert_halves
from circlet.native.rounding import round_away
from circlet.native.routines.float_functions import FloatFunction
from circlet.runtime import Recorder, Tensor

_RANGES = {
    "NONE": (-math.inf, math.inf),
    "RELU": (0.0, math.inf),
    "RELU6": (0.0, 6.0),
    "RELU_N1_TO_1": (-1.0, 1.0),
    "RELU_0_TO_1": (0.0, 1.0),
    "TANH": (-math.inf, math.inf),  # floats go on to `finish_activation`; the device ignores it
}


def real_range(activation: str) -> tuple[float, float]:
    if activation not in _RANGES:
        raise UnsupportedError(f"the fused activation {activation} has no established meaning")
    return _RANGES[activation]


def float_limits(activation: str = "NONE") -> np.ndarray:
    return np.array(real_range(activation), np.float32)


def stored_range(
    output: Tensor, activation: str, is_symmetric: bool = False
) -> tuple[float, float]:
    """The activation's bounds among the output's own values, quantised or not.

    A symmetric range leaves out the lowest stored value.
    """
    low, high = real_range(activation)
    if output.dtype.kind not in "iu":
        return low, high
    if output.is_quantized and activation != "NONE":
        with np.errstate(over="ignore"):
            steps = round_away(float_limits(activation) / np.float32(output.scale))
        low, high = (step + output.zero_point for step in steps.tolist())
    limits = np.iinfo(output.dtype)
    lowest = min(-limits.max, high) if is_symmetric and limits.min else limits.min
    return int(max(low, lowest)), int(min(high, limits.max))


def quantized_limits(
    output: Tensor, activation: str = "NONE", is_symmetric: bool = False
) -> tuple[int, int, int]:
    """The zero point, and the lowest and highest stored value."""
    zero_point, (low, high) = output.zero_point, stored_range(output, activation, is_symmetric)
    return zero_point, int(low), int(high)


def finish_activation(recorder: Recorder, output: Tensor, activation: str) -> None:
    """What a clamp cannot do."""
    array = output.array
    if activation != "TANH" or output.dtype.kind != "f":
        return
    tanh, is_half = FloatFunction("tanh", is_clamped=False), output.type == "float16"
    wide = recorder.scratch(array.shape, np.float32) if is_half else array
    if is_half:
        convert_halves(recorder, wide, array)
    recorder.map(tanh, wide, [wide])
    if is_half:
        convert_halves(recorder, array, wide)
