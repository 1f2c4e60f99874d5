"""Winograd's minimal filtering F(m, r): m outputs of a filter of r taps from m + r - 1 products.

Filter and inputs are evaluated at zero, at pairs of opposite points and at infinity. The outputs
are interpolated from the products there.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Value

# The positive points, by the number of products. In float32, these err less than 1 and 2 do.
_INTEGER_POINTS = {4: (1,), 6: (1, 2)}
_FLOAT_POINTS = {4: (1,), 6: (0.6875, 1.5)}
SIZES = tuple(_FLOAT_POINTS)


class MinimalFilter(NamedTuple):
    """Along one axis. Integers are not divided, so their outputs are `scale` times too large."""

    outputs: int
    taps: int
    is_integer: bool

    @property
    def size(self) -> int:
        return self.outputs + self.taps - 1

    @property
    def points(self) -> tuple[float, ...]:
        return (_INTEGER_POINTS if self.is_integer else _FLOAT_POINTS).get(self.size, ())

    @property
    def scale(self) -> int:
        return math.lcm(*map(int, self._divisors())) if self.is_integer else 1

    @property
    def input_gain(self) -> float:
        """No transformed input is more than so many times the largest input."""
        whole = math.prod(1 + point**2 for point in self.points)
        return max([whole, *(whole * (1 + point) / (1 + point**2) for point in self.points)])

    def filter_matrix(self) -> np.ndarray:
        """[product, tap]"""
        powers = np.arange(self.taps)
        if self.size == 1:
            return np.ones((1, 1))
        at_zero, *at_points, at_infinity = (first for first, _ in self._factors())
        pairs = zip(self.points, at_points, strict=True)
        rows = [factor * (sign * point) ** powers for point, factor in pairs for sign in (1, -1)]
        return np.array([at_zero * (powers == 0), *rows, at_infinity * (powers == powers[-1])])

    def transform_inputs(self, code: Code, inputs: Sequence[Value]) -> list[Value]:
        if self.size == 1:
            return list(inputs)
        whole = _with_opposite_roots(self.points)
        results = [_weighted_sum(code, whole, inputs[0::2])]
        for point in self.points:
            others = _with_opposite_roots([other for other in self.points if other != point])
            odd, even = (_weighted_sum(code, others, inputs[first:-1:2]) for first in (1, 2))
            results += [_weighted_sum(code, (sign * point, 1), (odd, even)) for sign in (1, -1)]
        return [*results, _weighted_sum(code, whole, inputs[1::2])]

    def transform_products(self, code: Code, products: Sequence[Value]) -> list[Value]:
        if self.size == 1:
            return list(products)
        at_zero, *at_points, at_infinity = (second for _, second in self._factors())
        pairs = list(zip(products[1:-1:2], products[2:-1:2], strict=True))
        by_parity = [left + right for left, right in pairs], [left - right for left, right in pairs]
        results = []
        for power in range(self.outputs):
            factors = [f * point**power for f, point in zip(at_points, self.points, strict=True)]
            ends = at_zero * (power == 0), at_infinity * (power == self.outputs - 1)
            terms = *by_parity[power % 2], products[0], products[-1]
            results.append(_weighted_sum(code, (*factors, *ends), terms))
        return results

    def _divisors(self) -> list[float]:
        """Those of Lagrange's interpolation: at zero, at each pair of points, and at infinity."""
        squares = [point**2 for point in self.points]
        at_points = [
            2 * s * math.prod(s - other for other in squares if other != s) for s in squares
        ]
        return [math.prod(-square for square in squares), *at_points, 1]

    def _factors(self) -> list[tuple[float, float]]:
        """`scale` over each divisor, as one factor for the filter and one for the product.

        The product takes the powers of two of an integer, which keeps the filter within 16 bits.
        """
        factors = [self.scale / divisor for divisor in self._divisors()]
        twos = [int(factor) & -int(factor) if self.is_integer else 1 for factor in factors]
        return [(factor / two, two) for factor, two in zip(factors, twos, strict=True)]


@functools.cache
def filter_matrix(down: MinimalFilter, across: MinimalFilter) -> np.ndarray:
    """[product, tap] of both axes together."""
    return np.kron(down.filter_matrix(), across.filter_matrix()).astype(np.float32)


def _with_opposite_roots(points: Sequence[float]) -> list[float]:
    """The coefficients of 1, x**2, x**4, ... in the product of all (x**2 - point**2)."""
    return np.atleast_1d(np.poly([point**2 for point in points]))[::-1].tolist()


def _weighted_sum(code: Code, factors: Sequence[float], values: Sequence[Value]) -> Value:
    terms = [(factor, value) for factor, value in zip(factors, values, strict=True) if factor]
    (factor, total), *rest = sorted(terms, key=lambda term: term[0] != 1)
    total = total if factor == 1 else total * factor
    for factor, value in rest:
        if abs(factor) == 1:
            total = total + value if factor > 0 else total - value
        else:
            total = code.multiply_add(value, factor, total)
    return total
