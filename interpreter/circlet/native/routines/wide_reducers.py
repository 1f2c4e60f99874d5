"""Reducers of quantised values whose states need 64 bits."""

import math
from collections.abc import Callable

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.rounding import INT32_MAX, multiply_high, wide_factors, wrap_32
from circlet.native.routines.reducers import Reducer, symmetric_mean


class _Wide(Reducer):
    """Parameters are int64. The first is taken from each value, the second added to each result."""

    @property
    def state_dtype(self) -> np.dtype:
        return np.dtype(np.int64)

    def _stored(self, code: Code, parameters: Pointer, steps: Value) -> Value:
        limits, zero_point = np.iinfo(self.dtype), parameters.of(np.int64)[1]
        return code.clamp(steps + zero_point, limits.min, limits.max).to(self.dtype)


class WideSum(_Wide):
    """Through `rescale_twice`. A total that would wrap the device's 32 bits gets its true value."""

    is_divided: bool = False  # then through `symmetric_mean`

    @staticmethod
    def parameters(
        offset: int, multiplier: int, exponent: int, zero_point: int, fraction_bits: int = 0
    ) -> np.ndarray:
        """The device's total has `fraction_bits` below a step."""
        ratio = np.float64(math.ldexp(multiplier, exponent - 31 + fraction_bits)).view(np.int64)
        shifts = min(max(exponent, 0) + fraction_bits, 31 + fraction_bits), max(-exponent, 0)
        bound = 2 ** (31 - fraction_bits)
        return np.array([offset, zero_point, multiplier, *shifts, bound, ratio], np.int64)

    def prepare(self, code: Code, parameters: Pointer, length: Value) -> Callable[[Value], Value]:
        offset, _, multiplier, left, right, bound, ratio = (
            parameters.of(np.int64)[place] for place in range(7)
        )

        def finish(sums: Value) -> Value:
            totals = sums - offset * length
            high = multiply_high(wrap_32(totals << left), multiplier)
            is_lowered = (high < 0) & (right > 0)
            rescaled = (high + (1 << right >> 1) - is_lowered.to(np.int64)) >> right
            real = totals.to(np.float64) * ratio.view(np.float64)
            if self.is_divided:
                rescaled, true = (
                    symmetric_mean(code, each, length, self.dtype).to(np.int64)
                    for each in (rescaled.to(np.int32), real)
                )
            else:
                true = code.apply("round", code.clamp(real, -INT32_MAX, INT32_MAX))
                true = true.to(np.int32).to(np.int64)
            fits = (totals >= -bound) & (totals < bound)
            return self._stored(code, parameters, code.select(fits, rescaled, true))

        return finish


class RescaledProduct(_Wide):
    """Every product goes through `rescale_wide`, and so does the result. It must run in order."""

    @staticmethod
    def parameters(offset: int, multiplier: int, exponent: int, zero_point: int) -> np.ndarray:
        return np.array([offset, zero_point, *wide_factors(multiplier, exponent)], np.int64)

    def advance(
        self, code: Code, parameters: Pointer, states: Value, values: Value, position: Value
    ) -> Value:
        factors = values.to(np.int64) - parameters.of(np.int64)[0]
        products = code.clamp(_rescaled(parameters, states * factors), -INT32_MAX - 1, INT32_MAX)
        return code.select(position > 0, products, factors)

    def prepare(self, code: Code, parameters: Pointer, length: Value) -> Callable[[Value], Value]:
        return lambda products: self._stored(code, parameters, _rescaled(parameters, products))


def _rescaled(parameters: Pointer, values: Value) -> Value:
    return multiply_high(values, parameters.of(np.int64)[2], parameters.of(np.int64)[3])
