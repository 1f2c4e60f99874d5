"""From the gates' inputs to the state and output, in LiteRT's integer LSTMs.

A curve is a table of int16 with 15 fraction bits, which has an entry for each bit pattern.
"""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Operand, Pointer, Value
from circlet.native.rounding import multiply_high
from circlet.native.routine import Address, Integer, Routine
from circlet.native.routines.pieces import sweep_pieces
from circlet.native.routines.rescale import load_rescalers, saturate_16


class CellState(Routine):
    """Updates it in place. All arrays are int16, and items are pieces of them."""

    is_coupled: bool  # the input gate is 1 - the forget gate

    class Record(NamedTuple):
        state: Address
        admitted: Address
        kept: Address
        candidate: Address
        logistic: Address
        tanh: Address
        length: Integer
        shift: Integer  # from 30 fraction bits to the state's
        limit: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        state, limit = record.state.of(np.int16), record.limit.to(np.int32)

        def update(start: Value, count: Value | None) -> None:
            def gate(curve: Pointer, inputs: Pointer) -> Value:
                return _curve(code, curve, _load(code, inputs, start, count))

            kept = gate(record.logistic, record.kept)
            admitted = 32767 - kept if self.is_coupled else gate(record.logistic, record.admitted)
            old = _shift_away(kept * _load(code, state, start, count).to(np.int32), 15)
            new = _shift_away(admitted * gate(record.tanh, record.candidate), record.shift.to("i4"))
            cell = code.clamp(old + new, -limit, code.at_most(limit, 32767))
            code.store(state + start, cell.to(np.int16), count)

        sweep_pieces(code, record.length, begin, end, update)


class CellOutput(Routine):
    """Before any projection: int16 with 15 fraction bits, or rescaled to int8."""

    forms: tuple[str, ...]  # of that rescaling, if there is one

    class Record(NamedTuple):
        target: Address
        state: Address
        shown: Address
        logistic: Address
        tanh: Address  # of the state
        length: Integer
        constants: Address
        zero_point: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        rescalers = load_rescalers(code, self.forms, record.constants)
        limits = code.constant(-128), code.constant(127)

        def put_out(start: Value, count: Value | None) -> None:
            shown = _curve(code, record.logistic, _load(code, record.shown, start, count))
            product = shown * _curve(code, record.tanh, _load(code, record.state, start, count))
            if rescalers:
                output = code.narrow([rescalers[0](product)], record.zero_point, *limits, np.int8)
            else:
                output = _shift_away(product, 15).to(np.int16)
            code.store(record.target.of(output.dtype) + start, output, count)

        sweep_pieces(code, record.length, begin, end, put_out)


class BasicCell(Routine):
    """The basic kernel in uint8. An item is a row of the batch."""

    class Record(NamedTuple):
        sums: Address  # int16 [rows, gates i g f o, units], with 12 fraction bits
        state: Address  # int16 with 11
        output: Address  # with 7, around 128
        logistic: Address
        tanh: Address
        units: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        curves = record.logistic, record.tanh, record.logistic, record.logistic
        with code.loop(begin, end) as row:
            first = row * record.units

            def update(start: Value, count: Value | None) -> None:
                places = (4 * first + gate * record.units + start for gate in range(4))
                admitted, candidate, kept, shown = (
                    _curve(code, curve, _load(code, record.sums, place, count))
                    for curve, place in zip(curves, places, strict=True)
                )
                old = _load(code, record.state, first + start, count).to(np.int32)
                new = _shift_away(multiply_high(admitted, candidate, 15), 4)
                cell = saturate_16(code, new + multiply_high(kept, old, 15))
                code.store(record.state.of(np.int16) + (first + start), cell.to(np.int16), count)
                squashed = _curve(code, record.tanh, saturate_16(code, 2 * cell))
                output = _shift_away(multiply_high(shown, squashed, 15), 8) + 128
                code.store(
                    record.output + first + start, code.clamp(output, 0, 255).to("u1"), count
                )

            code.sweep(record.units, code.lanes, update)


def _load(code: Code, shorts: Pointer, start: Value, count: Value | None) -> Value:
    return code.load(shorts.of(np.int16) + start, code.lanes, count)


def _curve(code: Code, table: Pointer, inputs: Value) -> Value:
    return code.gather(table.of(np.int16), inputs.to(np.uint16)).to(np.int32)


def _shift_away(value: Value, bits: Operand) -> Value:
    """`rounding.shift_away` in 32 bits, by at least one."""
    return (((value + (value >> 31)) >> bits - 1) + 1) >> 1
