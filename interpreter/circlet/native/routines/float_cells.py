"""What float recurrent cells do between their products."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Integer, Real, Routine
from circlet.native.routines.elementwise import Function
from circlet.native.routines.float_functions import logistic, tanh

ACTIVATIONS: dict[str, Callable[[Code, Value], Value]] = {
    "NONE": lambda code, x: x,
    "RELU": lambda code, x: code.at_least(x, 0.0),
    "RELU_N1_TO_1": lambda code, x: code.clamp(x, -1.0, 1.0),
    "RELU6": lambda code, x: code.clamp(x, 0.0, 6.0),
    "TANH": tanh,
    "SIGN_BIT": lambda code, x: (x.view(np.int32) < 0).to(np.float32),
}

PEEPHOLE, NORM_WEIGHT, NORM_BIAS = range(3)  # the vectors of each gate


class ActivatedSum(Function):
    activation: str
    cost = 20

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        return lambda first, second: ACTIVATIONS[self.activation](code, first + second)


class FloatGru(Routine):
    """From the gates' sums to the new output. An item is a row of the batch."""

    class Record(NamedTuple):
        driven: Address  # [rows, 3, units]: for the update gate, the reset gate and the candidate
        recurrent: Address
        units: Integer
        hidden: Address

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        with code.loop(begin, end) as row:
            hidden = record.hidden.of(np.float32) + row * record.units

            def update(start: Value, count: Value | None) -> None:
                places = [(3 * row + gate) * record.units + start for gate in range(3)]
                driven, recurrent = (
                    [code.load(sums.of(np.float32) + place, code.lanes, count) for place in places]
                    for sums in (record.driven, record.recurrent)
                )
                kept, reset = (logistic(code, driven[gate] + recurrent[gate]) for gate in (0, 1))
                candidate = tanh(code, driven[2] + reset * recurrent[2])
                old = code.load(hidden + start, code.lanes, count)
                code.store(hidden + start, kept * old + (1.0 - kept) * candidate, count)

            code.sweep(record.units, code.lanes, update)


class FloatLstm(Routine):
    """From the gates' sums to the new cell state and output. An item is a row of the batch."""

    gates: str  # their order among the sums; without "i", that gate is 1 - f
    activation: str
    has_peepholes: bool = False
    is_normalized: bool = False

    class Record(NamedTuple):
        driven: Address  # [rows, gates, units]: what the input adds to each gate
        recurrent: Address  # and what the last output adds; normalising overwrites it
        vectors: Address  # [gates, 3, units]
        units: Integer
        clip: Real
        cell: Address
        output: Address

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        with code.loop(begin, end) as number:
            _Row(self, code, record, number).emit()


class _Row:
    def __init__(
        self, routine: FloatLstm, code: Code, record: FloatLstm.Record, row: Value
    ) -> None:
        self.routine, self.code, self.units = routine, code, record.units
        self.clip = record.clip.to(np.float32)
        self.vectors = record.vectors.of(np.float32)
        start = row * record.units
        self.driven = record.driven.of(np.float32) + start * len(routine.gates)
        self.recurrent = record.recurrent.of(np.float32) + start * len(routine.gates)
        self.cell = record.cell.of(np.float32) + start
        self.output = record.output.of(np.float32) + start

    def emit(self) -> None:
        if not self.routine.is_normalized:
            self._sweep(lambda *part: self._put_out(self._update(*part), *part))
            return
        # The output gate peeps at the new cell, so all of that comes before its normalisation.
        for gate in self.routine.gates.replace("o", ""):
            self._normalize(gate)
        self._sweep(self._update)
        self._normalize("o")
        self._sweep(lambda *part: self._put_out(self._load(self.cell, *part), *part))

    def _update(self, start: Value, count: Value | None) -> Value:
        code, cell = self.code, self._load(self.cell, start, count)
        kept = logistic(code, self._gate("f", cell, start, count))
        if "i" in self.routine.gates:
            admitted = logistic(code, self._gate("i", cell, start, count))
        else:
            admitted = 1.0 - kept
        candidate = ACTIVATIONS[self.routine.activation](code, self._gate("g", cell, start, count))
        cell = code.clamp(kept * cell + admitted * candidate, -self.clip, self.clip)
        code.store(self.cell + start, cell, count)
        return cell

    def _put_out(self, cell: Value, start: Value, count: Value | None) -> None:
        shown = logistic(self.code, self._gate("o", cell, start, count))
        output = shown * ACTIVATIONS[self.routine.activation](self.code, cell)
        self.code.store(self.output + start, output, count)

    def _gate(self, gate: str, cell: Value, start: Value, count: Value | None) -> Value:
        if self.routine.is_normalized:
            return self._load(self.recurrent + self._place(gate), start, count)
        return self._sum(gate, cell, start, count)

    def _sum(self, gate: str, cell: Value, start: Value, count: Value | None) -> Value:
        place = self._place(gate) + start
        total = self._load(self.driven, place, count) + self._load(self.recurrent, place, count)
        if self.routine.has_peepholes and gate != "g":
            return total + cell * self._vector(gate, PEEPHOLE, start, count)
        return total

    def _normalize(self, gate: str) -> None:
        code, sums = self.code, self.recurrent + self._place(gate)

        def gather(start: Value, count: Value | None) -> Value:
            total = self._sum(gate, self._load(self.cell, start, count), start, count)
            code.store(sums + start, total, count)
            return total

        def square(start: Value, count: Value | None) -> Value:
            deviation = self._load(sums, start, count) - mean
            return deviation * deviation

        def rescale(start: Value, count: Value | None) -> None:
            weight, bias = (self._vector(gate, k, start, count) for k in (NORM_WEIGHT, NORM_BIAS))
            normal = (self._load(sums, start, count) - mean) * factor
            code.store(sums + start, normal * weight + bias, count)

        mean = self._mean(gather)
        factor = 1.0 / code.apply("sqrt", self._mean(square) + 1e-8)
        self._sweep(rescale)

    def _mean(self, term: Callable[[Value, Value | None], Value]) -> Value:
        total = self.code.variable(self.code.constant(0, np.float32, self.code.lanes))

        def add(start: Value, count: Value | None) -> None:
            total.value += self.code.keep(term(start, count), count, 0.0)

        self._sweep(add)
        return self.code.reduce(total.value, Value.__add__) / self.units.to(np.float32)

    def _place(self, gate: str) -> Value:
        return self.units * self.routine.gates.index(gate)

    def _vector(self, gate: str, kind: int, start: Value, count: Value | None) -> Value:
        return self._load(self.vectors + 3 * self._place(gate) + kind * self.units, start, count)

    def _load(self, array: Pointer, start: Value, count: Value | None) -> Value:
        return self.code.load(array + start, self.code.lanes, count)

    def _sweep(self, body: Callable[[Value, Value | None], object]) -> None:
        self.code.sweep(self.units, self.code.lanes, body)
