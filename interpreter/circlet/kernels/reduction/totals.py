"""From sums of quantised steps to stored values."""

import numpy as np

from circlet.native.rounding import rescale_twice, round_away, wrap_32
from circlet.runtime import Tensor


def store_totals(totals: np.ndarray, multiplier: int, exponent: int, output: Tensor) -> np.ndarray:
    """As the device rescales them. Those that would wrap its 32 bits get their true value."""
    fits = totals == wrap_32(totals)
    true = round_away(totals * np.ldexp(float(multiplier), exponent - 31))
    return store_steps(np.where(fits, rescale_twice(totals, multiplier, exponent), true), output)


def store_steps(steps: np.ndarray, output: Tensor) -> np.ndarray:
    limits = np.iinfo(output.dtype)
    return np.clip(steps + output.zero_point, limits.min, limits.max)
