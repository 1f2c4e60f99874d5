"""The logistic and tanh in 16-bit fixed point, as LiteRT's integer LSTMs compute them.

Results have 15 fraction bits.
"""

import functools

import numpy as np

from circlet.native.codegen.fixed_point import exp_of_negative, two_over_one_plus
from circlet.native.rounding import saturate_16


def logistic(values: np.ndarray) -> np.ndarray:
    """Of values with 12 fraction bits."""
    upper_half = saturate_16(2 * _two_over_one_plus_exp(3)[np.abs(values)])
    return np.select([values > 0, values < 0], [upper_half, 32767 - upper_half], 16384)


def tanh(values: np.ndarray, integer_bits: int = 3) -> np.ndarray:
    quotient = _two_over_one_plus_exp(integer_bits + 1)[np.abs(values)]
    return np.sign(values) * saturate_16(4 * (quotient - 2**13))


@functools.cache
def _two_over_one_plus_exp(integer_bits: int) -> np.ndarray:
    """2 / (1 + exp(-x)), with 13 fraction bits, for each size x of an int16."""
    return two_over_one_plus(exp_of_negative(-np.arange(32769), integer_bits, 15), 15)
