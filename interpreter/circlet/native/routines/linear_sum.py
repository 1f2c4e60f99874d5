"""A function of two bytes as `(first * A + second * B + C) >> shift`, where that is exact.

Quantised ADD and SUB round five times, which takes four times the instructions. Both forms
stay very near one plane, so they can differ only for the few pairs of operands at which that is
nearly a whole number. Those are checked one by one.
"""

import math
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routines.elementwise import Formula, Function

_NUDGES = np.array(list(product((0, -1, 1), repeat=2)))  # tried on the factors, in this order
# In units of 2**-shift: how far the offset may leave the plane's, and how far a sum then does.
_OFFSET_PLAY = 1024
_DEVIATION = _OFFSET_PLAY + 2 * 255 * 1.5 + 1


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


class Plane(NamedTuple):
    """A result is its value rounded down and clamped, once something within `error` is added."""

    slopes: tuple[float, float]
    intercept: float
    error: float
    low: int
    high: int


def fit_linear_sum(
    exact: Callable[[np.ndarray, np.ndarray], np.ndarray], dtype: np.dtype, plane: Plane
) -> Formula | None:
    """A formula that gives the results of `exact`, which takes int64 and need not clamp."""
    slopes, intercept, error, low, high = plane
    ends = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max])
    # Every sum lies within this of zero, if any result is not clamped.
    shift = min(31 - math.ceil(math.log2(256 * (1 + sum(map(abs, slopes))))), 30)
    if shift < 1 or abs(intercept) >= 2 ** (32 - shift):
        return None
    pairs = _nearly_whole(np.arange(ends[0], ends[1] + 1), plane, error + _DEVIATION / 2**shift)
    results, centre = exact(*pairs).clip(low, high), round(intercept * 2**shift)
    factors = _NUDGES + [round(slope * 2**shift) for slope in slopes]
    needed = (results << shift) - factors @ pairs
    least = needed.max(1, where=results > low, initial=centre - _OFFSET_PLAY)
    most = (needed + 2**shift - 1).min(1, where=results < high, initial=centre + _OFFSET_PLAY)
    corners = factors @ ends[[[0, 0, 1, 1], [0, 1, 0, 1]]] + least[:, None]
    for choice in np.flatnonzero((least <= most) & (abs(corners).max(1) < 2**31)):
        parameters = np.array([*factors[choice], least[choice], shift, low, high])
        return Formula(LinearSum(dtype.name), parameters.astype(np.int32))
    return None


def _nearly_whole(values: np.ndarray, plane: Plane, distance: float) -> np.ndarray:
    """At least the pairs, as two rows, at which the plane is within `distance` of an integer."""
    first, second = np.multiply.outer(plane.slopes, values)
    # Fractions of 16 bits wrap as they are added. Each is up to one unit too low.
    reach = math.ceil(distance * 2**16) + 3
    rows, columns = (
        (np.floor(part * 2**16).astype(np.int64) & 0xFFFF).astype(np.uint16)
        for part in (first + plane.intercept + reach / 2**16, second)
    )
    places = np.flatnonzero(np.add.outer(rows, columns) <= min(2 * reach, 0xFFFF))
    return values[np.array(np.divmod(places, len(values)))]
