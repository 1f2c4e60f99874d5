"""SignalPCAN: per-channel gain control, by a gain that depends on the channel's noise."""

import numpy as np

from circlet.kernels.checks import (
    require,
    require_rank,
    require_same_type,
    require_shape,
    require_type,
)
from circlet.kernels.option_map import OptionMap
from circlet.runtime import Context, Node, Recorder, register

_TABLE_SIZE = 125  # the gains of 0 and 1, then a parabola in every four places, for each octave
_RATIO_BITS, _OUTPUT_BITS = 12, 6


def configure_kernel_pcan(op: Node, context: Context) -> None:
    signal, noise, table = op.inputs
    require_same_type(signal, noise, op.output)
    require_type(table, ("int16",))
    require_rank(signal, 1)
    require_rank(table, 1)
    require_shape(noise, signal.shape)
    require(table.size >= _TABLE_SIZE, f"{table} has {table.size} gains, expected {_TABLE_SIZE}")
    op.prepared = OptionMap(op.operator).integer("snr_shift", 0, 63)
    op.output.shape = signal.shape


def execute_kernel_pcan(op: Node, recorder: Recorder) -> None:
    def normalize(signal: np.ndarray, noise: np.ndarray, table: np.ndarray) -> np.ndarray:
        gain = _gain(noise, table.astype(np.int64)).astype(np.uint32)
        return _shrink(((signal.astype(np.uint64) * gain) >> op.prepared).astype(np.uint32))

    recorder.compute(op, normalize)


def _gain(noise: np.ndarray, table: np.ndarray) -> np.ndarray:
    mantissa, octave = np.frexp(np.maximum(noise, 2))
    fraction = ((2 * mantissa - 1) * 1024).astype(np.int64)
    constant, linear, square = table[4 * octave - np.array([[6], [5], [4]])]
    rise = ((square * fraction >> 5) + (linear << 5)) * fraction
    parabola = constant + ((rise + 2**14) >> 15)
    return np.where(noise < 2, table[noise & 1], parabola).astype(np.int16)


def _shrink(ratio: np.ndarray) -> np.ndarray:
    """ratio**2 / 4 below 2, and ratio - 1 from there on."""
    return np.where(
        ratio < 2 << _RATIO_BITS,
        ratio * ratio >> (2 + 2 * _RATIO_BITS - _OUTPUT_BITS),
        (ratio >> (_RATIO_BITS - _OUTPUT_BITS)) - (1 << _OUTPUT_BITS),
    )


register("SignalPCAN", configure_kernel_pcan, execute_kernel_pcan, types=["uint32"], inputs=3)
