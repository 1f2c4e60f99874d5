"""The logistic and tanh of an int16, as LiteRT's integer LSTMs compute them.

Each is a table with an entry for every bit pattern. Results have 15 fraction bits, and the
logistic's operand has 12.
"""

import functools

import numpy as np

from circlet.native.codegen.fixed_point import exp_of_negative, two_over_one_plus
from circlet.native.rounding import saturate_16


@functools.cache
def logistic(is_float: bool) -> np.ndarray:
    """`is_float` is for the kind that goes through float32, not fixed point."""
    values = _operands()
    if is_float:
        return _truncate(1 / (1 + np.exp(values * -(2.0**-12)).astype(np.float32)))
    upper_half = saturate_16(2 * _two_over_one_plus_exp(3)[np.abs(values)])
    return np.select([values > 0, values < 0], [upper_half, 32767 - upper_half], 16384).astype("i2")


@functools.cache
def tanh(fraction_bits: int, is_float: bool) -> np.ndarray:
    values = _operands()
    if is_float:
        return _truncate(np.tanh(values * 2.0**-fraction_bits).astype(np.float32))
    quotient = _two_over_one_plus_exp(16 - fraction_bits)[np.abs(values)]
    return (np.sign(values) * saturate_16(4 * (quotient - 2**13))).astype(np.int16)


def _operands() -> np.ndarray:
    return np.arange(2**16).astype(np.int16).astype(np.int64)


def _two_over_one_plus_exp(integer_bits: int) -> np.ndarray:
    """2 / (1 + exp(-x)), with 13 fraction bits, for each size x of an int16."""
    return two_over_one_plus(exp_of_negative(-np.arange(32769), integer_bits, 15), 15)


def _truncate(real: np.ndarray) -> np.ndarray:
    return saturate_16(real * 2**15).astype(np.int16)
