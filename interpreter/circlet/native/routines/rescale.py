"""The rules of `rounding.py` in vectors.

Both roundings of `rescale_twice` fold into one 64-bit sum. For a right shift s >= 1 it gives
`(value * multiplier + 2**30 + 2**(30 + s) - [value < 0] * 2**31) >> (31 + s)`.
The forms, cheapest first:

- "rectified": s >= 1, and results below zero are clamped, so they need not be exact.
- "signed": s >= 1.
- "general": any shift.
- "builtin": any shift, on a back end that has instructions for the rule.
"""

from collections.abc import Sequence

import numpy as np

from circlet.native.codegen.backends import instruction_set
from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.rounding import split_multiplier

# How many vectors of constants each form reads.
CONSTANT_ROWS = {"rectified": 5, "signed": 5, "general": 9, "builtin": 3}


def cheapest_form(multiplier: np.ndarray, exponent: np.ndarray, is_rectified: bool) -> str:
    if instruction_set().code.has_rescale:
        return "builtin"
    if np.any((exponent >= 0) & (multiplier != 0)):
        return "general"
    return "rectified" if is_rectified else "signed"


def rescale_constants(form: str, multiplier: np.ndarray, exponent: np.ndarray) -> list[np.ndarray]:
    """The rows that `Rescaler` reads, from int64 arrays of shape [vectors, lanes]."""
    left = np.clip(exponent, 0, 31).astype(np.int32)
    if form == "builtin":
        return [left, multiplier.astype(np.int32), np.minimum(exponent, 0).astype(np.int32)]
    right = np.maximum(-exponent, 0 if form == "general" else 1)
    addend = 2**30 + np.where(right > 0, 1 << (30 + right), 0)
    rows = [*_by_parity(multiplier), *_by_parity(addend)]
    if form != "general":
        return [*rows, (right - 1).astype(np.int32)]
    return [*rows, left, *_by_parity(31 + right), *_by_parity(np.where(right > 0, 2**31, 0))]


def uniform_constants(
    ratios: Sequence[float], is_first_rectified: bool = False
) -> tuple[tuple[str, ...], list[np.ndarray]]:
    """For ratios that each serve all lanes: the forms and rows that `load_rescalers` reads."""
    forms, rows = [], []
    for position, ratio in enumerate(ratios):
        factors = split_multiplier(np.full((1, instruction_set().code.lanes), ratio))
        forms.append(cheapest_form(*factors, is_first_rectified and position == 0))
        rows += rescale_constants(forms[-1], *factors)
    return tuple(forms), rows


def _by_parity(values: np.ndarray) -> list[np.ndarray]:
    return [values[:, 0::2], values[:, 1::2]]


class Rescaler:
    """Holds one vector of channels' constants in registers, and applies them."""

    def __init__(self, code: Code, form: str, constants: Pointer) -> None:
        self.code = code
        self.form = form
        rows = constants.of(np.int64)
        half = code.lanes // 2
        self.rows = [(rows + row * half).load(half) for row in range(CONSTANT_ROWS[form])]

    def __call__(self, value: Value) -> Value:
        if self.form == "builtin":
            left, multiplier, exponent = (row.view(np.int32) for row in self.rows)
            return self.code.rescale(value << left, multiplier, exponent)
        lanes, shift = self.code.lanes, self.rows[4].view(np.int32)
        if self.form == "general":
            value = value << shift
        odd = value.shuffle([lane | 1 for lane in range(lanes)])
        sums = [self._sum(half.view(np.int64), parity) for parity, half in enumerate((value, odd))]
        if self.form == "general":
            shifted = [total >> bits for total, bits in zip(sums, self.rows[5:7], strict=True)]
            return _interleave(shifted, word=0)
        return _interleave(sums, word=1) >> shift

    def _sum(self, pairs: Value, parity: int) -> Value:
        total = _low_word(pairs) * _low_word(self.rows[parity]) + self.rows[2 + parity]
        if self.form == "rectified":
            return total
        return total - (pairs & (self.rows[7 + parity] if self.form == "general" else 2**31))


def load_rescalers(code: Code, forms: Sequence[str], constants: Pointer) -> list[Rescaler]:
    """Their constants lie one after another."""
    rescalers = []
    for form in forms:
        rescalers.append(Rescaler(code, form, constants))
        constants += CONSTANT_ROWS[form] * 4 * code.lanes
    return rescalers


def _low_word(pairs: Value) -> Value:
    """LLVM turns a product of two of these into one 32 x 32 -> 64 multiply."""
    return (pairs << 32) >> 32


def _interleave(halves: list[Value], word: int) -> Value:
    even, odd = (half.view(np.int32) for half in halves)
    order = [(lane & ~1) + word + (lane & 1) * even.lanes for lane in range(even.lanes)]
    return even.shuffle(order, odd)


def round_to_int32(code: Code, real: Value) -> Value:
    """Halves away from zero. Saturates, and NaN becomes the lowest value."""
    limit = 2.0**31 - 128  # the largest float32 that fits
    return round_small(code, code.select(real > -(2.0**31), code.at_most(real, limit), -(2.0**31)))


def round_small(code: Code, real: Value) -> Value:
    """Halves away from zero, for values that fit int32."""
    # The float just below one half: a whole half would push 0.49999997 over.
    almost_half = 0.5 - 2.0 ** (-25 if real.dtype == np.float32 else -54)
    half = code.apply("copysign", code.constant(almost_half, real.dtype, real.lanes), real)
    return (real + half).to(np.int32)


def saturate_16(code: Code, value: Value) -> Value:
    return code.clamp(value, -32768, 32767)
