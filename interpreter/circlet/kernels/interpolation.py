"""The tables of 513 entries through which int16 kernels evaluate a curve."""

from collections.abc import Callable

import numpy as np

from circlet.native.rounding import round_away, saturate_16


def interpolation_table(
    function: Callable[[np.ndarray], np.ndarray],
    scale: float | np.floating,
    zero_point: int,
    output_scale: float | np.floating,
) -> np.ndarray:
    """Built in float32, as tflite-micro does. Each entry leans by half of its span's error."""
    low, high = _real_range(scale, zero_point)
    output_low, output_high = _real_range(output_scale, 0)
    step, gain = (high - low) / 512, 65536 / (output_high - output_low)
    places = np.arange(512, dtype=np.float32)
    starts = low + places * step
    values = round_away(function(starts) * gain)
    chords = round_away((function(low + (places + 1) * step) * gain + values) / 2)
    errors = chords - round_away(function(starts + step / 2) * gain)
    last = round_away(function(np.array([high])) * gain)
    entries = np.concatenate([values - round_away(errors / 2), last])
    return saturate_16(entries).astype(np.int16)


def _real_range(scale: float | np.floating, zero_point: int) -> np.ndarray:
    return np.float32(scale) * (np.array([-32768, 32767]) - zero_point).astype(np.float32)
