"""The exponential, reciprocal and square root in 32-bit fixed point, for quantised kernels."""

from functools import partial
from typing import Any

import numpy as np

from circlet.native.codegen.values import Value
from circlet.native.rounding import (
    INT32_MAX,
    larger,
    multiply_high,
    saturate_32,
    shift_away,
    smaller,
)

# With 31 fraction bits: exp(-1/4), exp(-1/2), exp(-1), ... exp(-16); exp(-1/8); 1/3.
_POWERS = (1672461947, 1302514674, 790015084, 290630308, 39332535, 720401, 242)
_CENTRE = 1895147668
_THIRD = 715827883
_HALF_ROOT_TWO = 1518500250
_LOG_TWO = 1488522236
_LOG_CENTRE = 1805811301  # 2**(-1/4)
# With r = 2**(1/4): 11 r / 240, r / 20, 2 / r - r and r / 4.
_LOG_COEFFICIENTS = (117049297, 127690142, 1057819769, 638450708)


def exp_of_negative(value: np.ndarray, integer_bits: int, bits: int = 31) -> np.ndarray:
    """exp(value) with `bits` fraction bits, for a value <= 0 with `integer_bits` whole bits."""
    quarter_bit = bits - 2 - integer_bits
    rest = (value & (2**quarter_bit - 1)) - 2**quarter_bit
    result = _exp_in_last_quarter(rest << integer_bits, bits)
    for bit, power in enumerate(_POWERS[: integer_bits + 2], quarter_bit):
        shrunk = multiply_high(result, shift_away(power, 31 - bits), bits)
        result = np.where(((rest - value) >> bit) & 1, shrunk, result)
    return np.select([value == 0, value < -128 << quarter_bit], [2**bits - 1, 0], result)


def _exp_in_last_quarter(value: np.ndarray, bits: int) -> np.ndarray:
    """Four terms of Taylor's series around -1/8."""
    multiply, centre = partial(multiply_high, bits=bits), shift_away(_CENTRE, 31 - bits)
    offset = value + 2 ** (bits - 3)
    square = multiply(offset, offset)
    higher = shift_away(multiply(square, square), 2) + multiply(square, offset)
    series = offset + shift_away(multiply(higher, shift_away(_THIRD, 31 - bits)) + square, 1)
    return np.minimum(centre + multiply(centre, series), 2**bits - 1)


def two_over_one_plus(value: Any, bits: int = 31) -> Any:
    """2 / (1 + value) with `bits` - 2 fraction bits, for 0 <= value < 1: three Newton steps."""
    half = (value + (1 << bits)) >> 1
    start, slope = shift_away(1515870810, 31 - bits), shift_away(-1010580540, 31 - bits)
    estimate = start + multiply_high(half, slope, bits)  # 48/17 - 32/17 * half
    for _ in range(3):
        error = (1 << (bits - 2)) - multiply_high(half, estimate, bits)
        estimate = estimate + 4 * multiply_high(estimate, error, bits)  # too small to saturate
    return estimate


def one_over_one_plus(value: Any) -> Any:
    """1 / (1 + value), both with 31 fraction bits."""
    return saturate_32(2 * two_over_one_plus(value))


def bit_length(value: Any) -> Any:
    """Of integers from 0 to 2**53."""
    return value.bit_length() if isinstance(value, Value) else np.frexp(value)[1].astype(np.int64)


def inverse_square_root(value: Any) -> tuple[Any, Any]:
    """1 / sqrt(value) as a multiplier and an exponent, for integers from 1 to 2**29."""
    pairs = (31 - bit_length(value)) // 2 - 1
    half = value << (2 * pairs) >> 2  # with 28 fraction bits, as the estimate has
    estimate = 0 * value + 2**28
    for _ in range(5):  # Newton's steps
        cube = saturate_32(multiply_high(multiply_high(estimate, estimate), estimate) << 6)
        estimate = saturate_32((multiply_high(3 << 27, estimate) - multiply_high(half, cube)) << 3)
    multiplier = multiply_high(estimate, _HALF_ROOT_TWO) << larger(pairs - 11, 0)
    is_one = (value - 2) >> 63  # all bits, or none
    return multiplier + ((INT32_MAX - multiplier) & is_one), smaller(pairs - 11, 0)


def logarithm(value: Any) -> Any:
    """log(value) with 26 fraction bits, for an int32 of at least 1 with 19."""
    # value = rest * 2**(twos - 1/4), in whichever of two ways leaves a rest that has not saturated.
    spare, spare_if_shrunk = (
        31 - bit_length(v) for v in (value, multiply_high(value, _HALF_ROOT_TWO))
    )
    rest = smaller(2 * multiply_high(value << spare, _HALF_ROOT_TWO), value << spare_if_shrunk)
    twos = larger(45 - 4 * spare, 47 - 4 * spare_if_shrunk) << 23
    small_part = _logarithm_near_centre(saturate_32(rest))
    return saturate_32(2 * (multiply_high(twos, _LOG_TWO) + small_part))


def _logarithm_near_centre(value: Any) -> Any:
    """log(value * 2**(1/4)) with 25 fraction bits, as a ratio of cubics."""
    middle, offset = (value + _LOG_CENTRE + 1) >> 1, 2 * (value - _LOG_CENTRE)
    square = multiply_high(offset, offset)
    cubic, quadratic, constant, linear = _LOG_COEFFICIENTS
    above = multiply_high(offset, value) + multiply_high(multiply_high(offset, square), cubic)
    below = multiply_high(middle, constant + offset + multiply_high(quadratic, square))
    below += multiply_high(linear, offset)
    return multiply_high(shift_away(above, 6), one_over_one_plus(below))
