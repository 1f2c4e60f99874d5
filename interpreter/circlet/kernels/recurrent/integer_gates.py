"""The arithmetic inside the two kinds of int8 LSTM that only LiteRT has.

The operator's intermediate tensors hold the inner scales, and their number tells the kind.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from circlet.errors import DeclarationError
from circlet.kernels.recurrent.cell import Cell
from circlet.native.memory import pack_rows
from circlet.native.rounding import INT32_MAX
from circlet.native.routine import Call, Routine
from circlet.native.routines.integer_gates import FloatNorm, GateSum, IntegerNorm
from circlet.native.routines.rescale import uniform_constants
from circlet.runtime import Tensor


def float32_ratio(first: Any, second: float, divisor: Any) -> np.ndarray:
    """LiteRT forms these cells' ratios in float32."""
    with np.errstate(over="ignore"):
        ratio = np.float32(first) * np.float32(second) / np.float32(divisor)
    return np.minimum(ratio, 2**31, dtype=np.float64)


def clip_steps(clip: float, scale: float, most: int) -> int:
    """Zero stands for no clip."""
    return min(int(float32_ratio(clip, 1, scale)), most) if clip > 0 else 0


class GateArithmetic(ABC):
    cell: Cell
    gates: str  # those in use
    product_scales: Sequence[dict[str, float]]  # by gate: with the source, and with the last output
    has_float_curves: bool
    power: int  # the cell state's scale is 2**power
    clip: int  # of the cell state
    output_dtype: str  # of the output before any projection, and its quantisation
    output_scale: float
    output_zero_point: int

    @abstractmethod
    def sum_call(self, gate: str, record: GateSum.Record) -> Call:
        """Completes a record that has the arrays of a step."""

    @abstractmethod
    def norm_call(self, gate: str, values: np.ndarray) -> Call: ...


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

    output_dtype, has_float_curves = "int8", False

    def __init__(self, cell: Cell, inner: list[Tensor], clip: float) -> None:
        self.cell, self.gates, self.power = cell, cell.gates, _state_power(cell.cell_state, -9)
        self.clip = clip_steps(clip, cell.cell_state.scale, 32767)
        self.output_scale = inner[4].scale
        # LiteRT stores a projection's source around the negated zero point.
        self.output_zero_point = inner[4].zero_point * (1 if cell.projection is None else -1)
        self._scales = dict.fromkeys(cell.gates, 2.0**-12)
        self._scales |= {gate: inner["ifgo".index(gate)].scale for gate in cell.norm_weights}
        self.product_scales = self._scales, self._scales

    def sum_call(self, gate: str, record: GateSum.Record) -> Call:
        ratios = []
        if weights := self.cell.peepholes.get(gate):
            ratios = [float32_ratio(weights.scale, 2.0**self.power, self._scales[gate])]
            record = record._replace(peephole=weights.array)
        forms, constants = rescalers_for(ratios)
        return _by_row(GateSum(False, forms), record._replace(constants=constants), 2)

    def norm_call(self, gate: str, values: np.ndarray) -> Call:
        weights, bias = self.cell.norm_weights[gate], self.cell.biases[gate]
        (form,), constants = rescalers_for([weights.scale * 2**12])
        guard = int(np.clip(float32_ratio(10000, weights.scale, 1), 1, INT32_MAX))
        record = IntegerNorm.Record(
            values, weights.array, bias.array, weights.size, constants, guard
        )
        return _by_row(IntegerNorm(form), record, 5)


class _ByteProducts(GateArithmetic):
    """Products of 8 bits. The intermediates are each gate's sum and its two products.

    This kind always couples the input gate to the forget gate, and never peeps.
    """

    gates, has_float_curves = "fgo", True
    output_dtype, output_scale, output_zero_point = "int16", 2.0**-15, 0

    def __init__(self, cell: Cell, inner: list[Tensor], clip: float) -> None:
        if not cell.norm_weights or cell.projection is None:
            raise DeclarationError("with 12 intermediates it needs normalisation and a projection")
        self.cell, self.power = cell, _state_power(cell.cell_state, -15)
        self.clip = clip_steps(clip, cell.cell_state.scale, 32767) if clip < 1 else 0
        self._inner = {gate: inner[3 * "ifgo".index(gate) :][:3] for gate in self.gates}
        self.product_scales = [
            {gate: tensors[side].scale for gate, tensors in self._inner.items()} for side in (1, 2)
        ]

    def sum_call(self, gate: str, record: GateSum.Record) -> Call:
        total, driven, recurrent = self._inner[gate]
        ratios = [float32_ratio(product.scale, 1, total.scale) for product in (driven, recurrent)]
        forms, constants = rescalers_for(ratios)
        record = record._replace(
            constants=constants,
            driven_zero_point=driven.zero_point,
            recurrent_zero_point=recurrent.zero_point,
        )
        return _by_row(GateSum(True, forms), record, 3)

    def norm_call(self, gate: str, values: np.ndarray) -> Call:
        weights, bias = self.cell.norm_weights[gate], self.cell.biases[gate]
        record = FloatNorm.Record(values, weights.array, bias.array, weights.size, weights.scale)
        return _by_row(FloatNorm(), record, 10)


def rescalers_for(ratios: Sequence[Any]) -> tuple[tuple[str, ...], np.ndarray | None]:
    forms, rows = uniform_constants(ratios)
    return forms, pack_rows(rows) if rows else None


def _by_row(routine: Routine, record: Any, unit_cost: int) -> Call:
    """The record starts with its target, [rows, units]."""
    return Call(routine, record, len(record[0]), unit_cost * record[0].size)
