"""The int16 logistic and tanh, which both interpolate in one table of 256 entries.

A *position* is the real input times 3 * 2**12. Results have 15 fraction bits.
"""

import functools
import math

import numpy as np

from circlet.native.rounding import round_away

# tflite-micro's entries are one above the rounded curve here, which evens out the chords' error.
_RAISED = (
    *(4, 8, 12, 14, 15, 16, 17, 19, 20, 21, 22, 25, 27, 28, 29, 30, 31, 33, 34, 35, 37, 39, 40),
    *(41, 43, 44, 45, 46, 49, 50, 54, 62, 63, 64, 66, 82, 86, 93, 100, 103, 112, 116, 135),
)


@functools.cache
def sigmoid_table() -> np.ndarray:
    """Entry i is the logistic of i / 24, with 16 fraction bits, as int64."""
    table = round_away(65536 / (1 + np.exp(-np.arange(256) / 24))).astype(np.int64)
    table[list(_RAISED)] += 1
    table[255] = 65535
    table.flags.writeable = False
    return table


def logistic_at(position: np.ndarray) -> np.ndarray:
    upper_half = _interpolate(position, 9, 32767 << 10)
    return np.where(position >= 0, upper_half + 512, 2**25 - upper_half + 511) >> 10


def tanh_at(position: np.ndarray) -> np.ndarray:
    size = _interpolate(position, 8, 65535 << 8) - 2**23
    return np.where(position >= 0, size + 128, 127 - size) >> 8


def positions(values: np.ndarray, scale: float, exact_powers: tuple[int, ...]) -> np.ndarray:
    """Of int64 `values`. A scale very near 2**power, for one of `exact_powers`, is that."""
    for power in exact_powers:
        if is_power_of_two(scale, power):
            return values * (3 << (12 + power))
    factor, shift = 12288 * scale, 0
    while factor <= 16383.5 and shift <= 30:
        factor, shift = 2 * factor, shift + 1
    return (values * int(min(factor, 2**31)) + (1 << shift >> 1)) >> shift


def is_power_of_two(scale: float, power: int) -> bool:
    """With the tolerance that tflite-micro allows."""
    return scale > 0 and abs(math.log2(scale) - power) < 1e-3


def _interpolate(position: np.ndarray, bits: int, beyond: int) -> np.ndarray:
    table, size = sigmoid_table(), np.abs(position)
    index = np.minimum(size >> bits, 254)
    rise = (size & (2**bits - 1)) * (table[index + 1] - table[index])
    return np.where(size >> bits < 255, (table[index] << bits) + rise, beyond)
