"""Vectors of complex numbers, in floating point or in the fixed point of KISS FFT.

Fixed-point parts keep the samples' type, so that their sums wrap as they do in tflite-micro.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from circlet.native.codegen.values import Operand, Pointer, Value, concatenate


def as_factors(reals: ArrayLike, dtype: DTypeLike) -> np.ndarray:
    """Numbers from -1 to 1 as `Complex` multiplies by them: the largest integer stands for 1."""
    if np.dtype(dtype).kind == "f":
        return np.asarray(reals, dtype)
    return np.floor(0.5 + np.multiply(reals, np.iinfo(np.dtype(dtype).name).max)).astype(dtype)


@dataclass(frozen=True)
class Complex:
    real: Value
    imaginary: Value

    @staticmethod
    def load(starts: Sequence[Pointer], count: int) -> Complex:
        """`count` numbers from each start. Their parts are interleaved in memory."""
        parts = concatenate([start.load(2 * count) for start in starts])
        if parts.lanes == 2:
            return Complex(parts.part(0, 1), parts.part(1, 1))
        return Complex(*(parts.shuffle(range(first, parts.lanes, 2)) for first in (0, 1)))

    def store(self, target: Pointer) -> None:
        lanes = self.real.lanes
        if lanes == 1:
            target[0], target[1] = self.real, self.imaginary
        else:
            order = [lane + part * lanes for lane in range(lanes) for part in (0, 1)]
            target.store(self.real.shuffle(order, self.imaginary))

    def __add__(self, other: Complex) -> Complex:
        return Complex(self.real + other.real, self.imaginary + other.imaginary)

    def __sub__(self, other: Complex) -> Complex:
        return Complex(self.real - other.real, self.imaginary - other.imaginary)

    def __mul__(self, factor: Complex) -> Complex:
        left, right, dtype = self.each(_widen), factor.each(_widen), self.real.dtype
        return Complex(
            _round(left.real * right.real - left.imaginary * right.imaginary, dtype),
            _round(left.real * right.imaginary + left.imaginary * right.real, dtype),
        )

    def each(self, function: Callable[[Value], Value]) -> Complex:
        return Complex(function(self.real), function(self.imaginary))

    def conjugate(self) -> Complex:
        return Complex(self.real, -self.imaginary)

    def times_minus_i(self) -> Complex:
        return Complex(self.imaginary, -self.real)

    def reversed(self) -> Complex:
        lanes = self.real.lanes
        return self if lanes == 1 else self.each(lambda part: part.shuffle(range(lanes)[::-1]))

    def halved(self) -> Complex:
        return self.each(lambda part: part * 0.5 if part.dtype.kind == "f" else part >> 1)

    def scaled(self, real: float) -> Complex:
        return self._times(as_factors(real, self.real.dtype).item())

    def with_headroom(self, terms: int) -> Complex:
        """Divided, so that a sum of so many fits. Floats need no headroom."""
        dtype = self.real.dtype
        return self if dtype.kind == "f" else self._times(np.iinfo(dtype.name).max // terms)

    def _times(self, factor: Operand) -> Complex:
        return self.each(lambda part: _round(_widen(part) * factor, part.dtype))


def _widen(part: Value) -> Value:
    return part if part.dtype.kind == "f" else part.to(f"i{2 * part.dtype.itemsize}")


def _round(product: Value, dtype: np.dtype) -> Value:
    if dtype.kind == "f":
        return product
    bits = 8 * dtype.itemsize - 1
    return ((product + (1 << bits - 1)) >> bits).to(dtype)
