"""The arithmetic inside the two kinds of int8 LSTM that only LiteRT has.

The operator's intermediate tensors hold the inner scales, and their number tells the kind.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from circlet.errors import DeclarationError
from circlet.kernels.recurrent import short_curves
from circlet.kernels.recurrent.cell import Cell
from circlet.kernels.recurrent.products import row_scales
from circlet.native.codegen.fixed_point import inverse_square_root
from circlet.native.rounding import (
    INT32_MAX,
    rescale,
    rescale_twice,
    round_away,
    saturate_16,
    shift_away,
    split_multiplier,
)
from circlet.runtime import Tensor


def float32_ratio(first: Any, second: float, divisor: float) -> np.ndarray:
    """LiteRT forms these cells' ratios in float32."""
    with np.errstate(over="ignore"):
        ratio = np.float32(first) * np.float32(second) / np.float32(divisor)
    return np.minimum(ratio, 2**31, dtype=np.float64)


def clip_steps(clip: float, scale: float, most: int) -> int:
    """Zero stands for no clip."""
    return min(int(float32_ratio(clip, 1, scale)), most) if clip > 0 else 0


class GateArithmetic(ABC):
    """Values are int64. Gates' inputs have 12 fraction bits, and their results 15."""

    cell: Cell
    gates: str  # those in use
    power: int  # the cell state's scale is 2**power
    clip: int  # of the cell state
    output_dtype: str  # of what `put_out` gives, and its quantisation
    output_scale: float
    output_zero_point: int

    @abstractmethod
    def gate_input(self, gate: str, sums: Sequence[np.ndarray], state: np.ndarray) -> np.ndarray:
        """`sums` are the int32 products with the source and with the last output."""

    @abstractmethod
    def logistic(self, values: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def tanh(self, values: np.ndarray, power: int) -> np.ndarray: ...

    @abstractmethod
    def put_out(self, products: np.ndarray) -> np.ndarray:
        """The output before any projection, from one with 30 fraction bits."""

    def _product_factors(self, gate: str, *scales: float) -> list[tuple[np.ndarray, np.ndarray]]:
        """The multipliers and exponents that bring a gate's two products to these scales."""
        cell = self.cell
        sides = (cell.input_weights, cell.source), (cell.recurrent_weights, cell.hidden)
        return [
            split_multiplier(float32_ratio(row_scales([weights[gate]]), source.scale, scale))
            for (weights, source), scale in zip(sides, scales, strict=True)
        ]


def gate_arithmetic(cell: Cell, inner: list[Tensor], clip: float) -> GateArithmetic:
    if len(inner) not in (5, 12):
        raise DeclarationError(f"the number of intermediates is {len(inner)}, expected 5 or 12")
    return (_ShortProducts if len(inner) == 5 else _ByteProducts)(cell, inner, clip)


def _state_power(state: Tensor, highest: int) -> int:
    power = round(math.log2(state.scale))
    if abs(math.log2(state.scale) - power) > 1e-3 or not -15 <= power <= highest:
        expected = "2**-15" if highest == -15 else f"a power of two from 2**-15 to 2**{highest}"
        raise DeclarationError(f"{state} has the scale {state.scale:g}, expected {expected}")
    return power


class _ShortProducts(GateArithmetic):
    """Products of 16 bits. The intermediates are each gate's sum, then the output."""

    output_dtype = "int8"

    def __init__(self, cell: Cell, inner: list[Tensor], clip: float) -> None:
        self.cell, self.gates, self.power = cell, cell.gates, _state_power(cell.cell_state, -9)
        self.clip = clip_steps(clip, cell.cell_state.scale, 32767)
        self.output_scale = inner[4].scale
        # LiteRT stores a projection's source around the negated zero point.
        self.output_zero_point = inner[4].zero_point * (1 if cell.projection is None else -1)
        self._output_factors = split_multiplier(float32_ratio(2**-15, 2**-15, self.output_scale))
        scales = dict.fromkeys(cell.gates, 2.0**-12)
        scales |= {gate: inner["ifgo".index(gate)].scale for gate in cell.norm_weights}
        self._factors = {gate: self._product_factors(gate, s, s) for gate, s in scales.items()}
        self._peephole_factors = {
            gate: split_multiplier(float32_ratio(weights.scale, 2.0**self.power, scales[gate]))
            for gate, weights in cell.peepholes.items()
        }

    def gate_input(self, gate: str, sums: Sequence[np.ndarray], state: np.ndarray) -> np.ndarray:
        terms = list(zip(sums, self._factors[gate], strict=True))
        if gate in self.cell.peepholes:
            products = state.astype(np.int64) * self.cell.peepholes[gate].array
            terms.append((products, self._peephole_factors[gate]))
        total = np.zeros(state.shape, np.int64)
        for values, factors in terms:
            total = saturate_16(total + rescale_twice(values.astype(np.int64), *factors))
        if self.cell.norm_weights:
            return _normalize(total, self.cell.norm_weights[gate], self.cell.biases[gate])
        return total

    def logistic(self, values: np.ndarray) -> np.ndarray:
        return short_curves.logistic(values)

    def tanh(self, values: np.ndarray, power: int) -> np.ndarray:
        return short_curves.tanh(values, 15 + power)

    def put_out(self, products: np.ndarray) -> np.ndarray:
        steps = rescale_twice(products, *self._output_factors)
        return np.clip(steps + self.output_zero_point, -128, 127)


def _normalize(values: np.ndarray, weights: Tensor, bias: Tensor) -> np.ndarray:
    """The mean and the normal values have 10 more fraction bits than the values."""
    count, total = values.shape[1], values.sum(axis=1, keepdims=True)
    mean = np.sign(total) * (np.abs(total) * 2**10 // count)
    variance = (np.square(values).sum(axis=1, keepdims=True) * (2**20 // count) - mean**2) >> 20
    guard = int(np.clip(float32_ratio(10000, weights.scale, 1), 1, INT32_MAX))
    variance = np.where(variance < 1, guard, variance)
    is_large = (variance >= 2**29).astype(np.int64)
    multiplier, exponent = inverse_square_root(variance >> 2 * is_large)
    normal = rescale_twice(values * 2**10 - mean, multiplier, exponent - is_large)
    weighted = shift_away(normal * weights.array + bias.array, 10)
    return saturate_16(rescale(weighted, weights.scale * 2**12))


class _ByteProducts(GateArithmetic):
    """Products of 8 bits. The intermediates are each gate's sum and its two products.

    This kind always couples the input gate to the forget gate, and never peeps.
    """

    gates, output_dtype, output_scale, output_zero_point = "fgo", "int16", 2.0**-15, 0

    def __init__(self, cell: Cell, inner: list[Tensor], clip: float) -> None:
        if not cell.norm_weights or cell.projection is None:
            raise DeclarationError("with 12 intermediates it needs normalisation and a projection")
        self.cell, self.power = cell, _state_power(cell.cell_state, -15)
        self.clip = clip_steps(clip, cell.cell_state.scale, 32767) if clip < 1 else 0
        self._terms = {}
        for gate in self.gates:
            total, *products = inner[3 * "ifgo".index(gate) :][:3]
            factors = self._product_factors(gate, *(product.scale for product in products))
            self._terms[gate] = [
                (first, product.zero_point, float32_ratio(product.scale, 1, total.scale))
                for first, product in zip(factors, products, strict=True)
            ]

    def gate_input(self, gate: str, sums: Sequence[np.ndarray], state: np.ndarray) -> np.ndarray:
        total = np.zeros(state.shape, np.int64)
        for values, (factors, zero_point, ratio) in zip(sums, self._terms[gate], strict=True):
            steps = rescale_twice(values.astype(np.int64), *factors)
            total += rescale(np.clip(steps, -128 - zero_point, 127 - zero_point), ratio)
        values = saturate_16(total).astype(np.float32)
        return _normalize_floats(values, self.cell.norm_weights[gate], self.cell.biases[gate])

    def logistic(self, values: np.ndarray) -> np.ndarray:
        return _truncate(1 / (1 + np.exp(values * -(2.0**-12)).astype(np.float32)))

    def tanh(self, values: np.ndarray, power: int) -> np.ndarray:
        return _truncate(np.tanh(values * 2.0**power).astype(np.float32))

    def put_out(self, products: np.ndarray) -> np.ndarray:
        return shift_away(products, 15)


def _normalize_floats(values: np.ndarray, weights: Tensor, bias: Tensor) -> np.ndarray:
    # Unlike `sum`, `cumsum` adds in order, as LiteRT does.
    mean, square = (np.cumsum(x, axis=1)[:, -1:] / values.shape[1] for x in (values, values**2))
    variance = square - mean * mean
    normal = (values - mean) * (1 / np.sqrt(np.where(variance > 0, variance, np.float32(1e-8))))
    offsets = bias.array.astype(np.float32) * (weights.scale * 2**-10)
    weighted = normal * weights.array * weights.scale + offsets
    return saturate_16(round_away(np.nan_to_num(weighted * 2**12))).astype(np.int64)


def _truncate(real: np.ndarray) -> np.ndarray:
    return saturate_16((real * 2**15).astype(np.int64))
