"""What tflite-micro's integer LSTM does between its products."""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Integer, Routine
from circlet.native.routines.rescale import Rescaler, load_rescalers, saturate_16


class IntegerLstm(Routine):
    """From the gates' sums to the new cell state and output. An item is a row of the batch."""

    dtype: str  # of the output
    forms: tuple[str, ...]  # of rescaling f * cell, i * g, and o * tanh(cell)

    class Record(NamedTuple):
        driven: Address  # int16 [rows, gates i f g o, units], with 12 fraction bits
        recurrent: Address
        table: Address  # uint16 [256], of the logistic curve
        constants: Address  # of each Rescaler in turn
        units: Integer
        clip_low: Integer
        clip_high: Integer
        left_shift: Integer  # at most 15; the two shifts give the cell 12 fraction bits
        right_shift: Integer
        zero_point: Integer
        cell: Address
        output: Address

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        rescalers = load_rescalers(code, self.forms, record.constants)
        with code.loop(begin, end) as row:
            code.sweep(
                record.units,
                code.lanes,
                lambda *part: self._units(code, record, rescalers, row, *part),
            )

    def _units(
        self,
        code: Code,
        record: Record,
        rescalers: list[Rescaler],
        row: Value,
        start: Value,
        count: Value | None,
    ) -> None:
        def position(gate: int) -> Value:
            place = (4 * row + gate) * record.units + start
            driven, recurrent = (
                code.load(sums.of(np.int16) + place, code.lanes, count)
                for sums in (record.driven, record.recurrent)
            )
            return code.apply("sadd.sat", driven, recurrent).to(np.int32) * 3

        table, place = record.table.of(np.uint16), row * record.units + start
        admitted, kept, shown = (_logistic(code, table, position(gate)) for gate in (0, 1, 3))
        cells = record.cell.of(np.int16) + place
        old = rescalers[0](kept * code.load(cells, code.lanes, count).to(np.int32))
        new = rescalers[1](admitted * _tanh(code, table, position(2)))
        cell = old + saturate_16(code, new)
        cell = code.clamp(cell, record.clip_low.to(np.int32), record.clip_high.to(np.int32))
        code.store(cells, cell.to(np.int16), count)
        output = rescalers[2](shown * _tanh(code, table, _cell_position(code, record, cell)))
        limits = np.iinfo(self.dtype)
        low, high = code.constant(limits.min), code.constant(limits.max)
        narrow = code.narrow([output], record.zero_point, low, high, self.dtype)
        code.store(record.output.of(self.dtype) + place, narrow, count)


def _cell_position(code: Code, record: IntegerLstm.Record, cell: Value) -> Value:
    left, right = record.left_shift.to(np.int32), record.right_shift.to(np.int32)
    position = (cell * 3 + ((1 << right) >> 1)) >> right
    return code.clamp(position, -65535, 65535) << left  # the curve is flat by then


# These are the curves of kernels/elementwise/sigmoid_table.py, in vectors.


def _logistic(code: Code, table: Pointer, position: Value) -> Value:
    """For three times an int16, which never reaches the table's end."""
    upper_half = _interpolate(code, table, code.at_least(position, -position), 9)
    return code.select(position >= 0, upper_half + 512, 2**25 + 511 - upper_half) >> 10


def _tanh(code: Code, table: Pointer, position: Value) -> Value:
    distance, end = code.at_least(position, -position), 255 << 8
    inside = _interpolate(code, table, code.at_most(distance, end - 1), 8)
    size = code.select(distance < end, inside, 65535 << 8) - 2**23
    return code.select(position >= 0, size + 128, 127 - size) >> 8


def _interpolate(code: Code, table: Pointer, distance: Value, bits: int) -> Value:
    pairs = code.look_up_neighbours(table, distance >> bits)
    low, high = pairs & 0xFFFF, (pairs >> 16) & 0xFFFF
    return (low << bits) + (distance & (2**bits - 1)) * (high - low)
