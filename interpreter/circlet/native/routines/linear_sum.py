"""A function of two bytes as `(first * A + second * B + C) >> shift`, where that is exact.

Quantised ADD and SUB round five times, which takes four times the instructions. But there are only
65,536 pairs of operands, so a cheaper form can be checked against all of them.
"""

import math
from collections.abc import Callable
from itertools import product

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routines.elementwise import Formula, Function


class LinearSum(Function):
    """Parameters, int32: A, B, C, the shift, low and high."""

    dtype: str
    cost = 6

    def lanes(self, code: Code) -> int:
        return 4 * code.lanes

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        *factors, offset, shift, low, high = (parameters.of(np.int32)[i] for i in range(6))

        def one_vector(operands: tuple[Value, ...], start: int) -> Value:
            first, second = (operand.part(start, code.lanes).to(np.int32) for operand in operands)
            return (first * factors[0] + second * factors[1] + offset) >> shift

        def compute(*operands: Value) -> Value:
            vectors = [one_vector(operands, s) for s in range(0, operands[0].lanes, code.lanes)]
            return code.narrow(vectors, code.constant(0, np.int32), low, high, self.dtype)

        return compute


def fit_linear_sum(
    results: np.ndarray, dtype: np.dtype, slopes: tuple[float, float], low: int, high: int
) -> Formula | None:
    """A function and parameters that give `results[i, j]` for the ith and jth value of `dtype`.

    `slopes` are the real rates of change, and `low` and `high` the bounds of the results' clamp.
    """
    values = np.arange(np.iinfo(dtype).min, np.iinfo(dtype).max + 1)
    # Every sum lies within this of zero, if any result is not clamped.
    shift = min(31 - math.ceil(math.log2(256 * (1 + sum(map(abs, slopes))))), 30)
    is_above, is_below = results > low, results < high
    if shift < 1 or not (is_above.any() and is_below.any()):
        return None
    scaled = results.astype(np.int64) << shift
    for nudges in product((0, -1, 1), repeat=2):
        factors = [round(slope * 2**shift) + n for slope, n in zip(slopes, nudges, strict=True)]
        sums = np.add.outer(values * factors[0], values * factors[1])
        needed = scaled - sums
        offset = int(needed[is_above].max())
        fits = sums.min() + offset >= -(2**31) and sums.max() + offset < 2**31
        if fits and offset < needed[is_below].min() + 2**shift:
            parameters = np.array([*factors, offset, shift, low, high]).astype(np.int32)
            return Formula(LinearSum(dtype.name), parameters)
    return None
