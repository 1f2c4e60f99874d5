"""Each rounding rule, defined once.

The functions on integers work alike on Python ints, int64 arrays and a routine's int64 `Value`s;
`rescale_twice` and those after it only on the first two.
`routines/rescale.py` holds their vector forms, which the tests hold equal to these.
"""

from typing import Any

import numpy as np

INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1


def round_away(real: Any) -> np.ndarray:
    """To the nearest integer, halves away from zero, still as floats."""
    whole = np.trunc(real)
    with np.errstate(invalid="ignore"):  # infinity has no fraction
        return whole + np.copysign(np.abs(real - whole) >= 0.5, real)


def split_multiplier(ratio: Any) -> tuple[np.ndarray, np.ndarray]:
    """ratio = multiplier * 2**(exponent - 31), with a multiplier of 31 bits. Tiny ratios are 0."""
    fraction, exponent = np.frexp(np.asarray(ratio, np.float64))
    multiplier = round_away(fraction * 2.0**31).astype(np.int64)
    carry = multiplier == 2**31
    exponent = exponent.astype(np.int64) + carry
    is_kept = exponent >= -31
    return (multiplier >> carry) * is_kept, exponent * is_kept


def wrap_32(value: Any) -> Any:
    """What is left in an int32."""
    return ((value + 2**31) & (2**32 - 1)) - 2**31


def saturate_16(values: np.ndarray) -> np.ndarray:
    return values.clip(-32768, 32767)


def smaller(left: Any, right: Any) -> Any:
    """Of int64, in arithmetic that also serves for the `Value`s of a routine."""
    return right + ((left - right) & ((left - right) >> 63))


def larger(left: Any, right: Any) -> Any:
    return left + right - smaller(left, right)


def saturate_32(value: Any) -> Any:
    return smaller(larger(value, INT32_MIN), INT32_MAX)


def multiply_high(left: Any, right: Any, bits: Any = 31) -> Any:
    """The product of two numbers with `bits` fraction bits; halves round up."""
    return (left * right + (1 << (bits - 1))) >> bits


def shift_away(value: Any, bits: Any) -> Any:
    """value / 2**bits; halves round away from zero."""
    return (value + ((1 << bits) >> 1) + ((value >> 63) & (-bits >> 63))) >> bits


def rescale_twice(value: Any, multiplier: Any, exponent: Any) -> Any:
    """tflite-micro's rule for 32-bit sums. It rounds in the product, and again in the shift.

    A left shift that leaves 32 bits wraps, as it does on the device.
    """
    shifted = wrap_32(value << np.minimum(np.maximum(exponent, 0), 31))
    return shift_away(multiply_high(shifted, multiplier), np.maximum(-exponent, 0))


def shorten_multiplier(multiplier: Any) -> Any:
    """Its upper 15 bits, rounded."""
    return np.minimum((multiplier + 2**15) >> 16, 32767)


def wide_factors(multiplier: Any, exponent: Any) -> tuple[Any, Any]:
    """The short multiplier and the right shift of `rescale_wide`."""
    return shorten_multiplier(multiplier), 15 - np.minimum(exponent, 14)


def rescale_wide(value: Any, multiplier: Any, exponent: Any) -> Any:
    """tflite-micro's rule for 64-bit sums. It rounds once, with a multiplier of 15 bits."""
    return multiply_high(value, *wide_factors(multiplier, exponent))


def rescale(value: Any, ratio: Any) -> np.ndarray:
    """`rescale_twice` by a real ratio."""
    return rescale_twice(np.asarray(value, np.int64), *split_multiplier(ratio))
