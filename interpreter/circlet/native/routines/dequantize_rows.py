"""The real values of chosen rows of a quantised table, which stays as its file stores it."""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Integer, Routine

_LANES = 16


class DequantizeRows(Routine):
    """An item is a row of the target. Fails if its index is out of range.

    A row is made of blocks, which start on whole bytes and have a scale and a zero point each.
    """

    dtype: str  # of the table, or of the bytes that hold narrower values
    bits: int
    index_dtype: str

    class Record(NamedTuple):
        target: Address  # float32
        indices: Address
        table: Address
        row_count: Integer
        block_count: Integer  # in a row
        block: Integer  # values in each
        scales: Address  # float32
        scale_row_step: Integer  # steps are in bytes, and may be 0
        scale_step: Integer
        zero_points: Address  # int64
        zero_row_step: Integer
        zero_step: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        with code.loop(begin, end) as item:
            row = record.indices.of(self.index_dtype)[item].to(np.int64)
            with code.when((row < 0) | (row >= record.row_count)):
                code.finish(1)
            with code.loop(0, record.block_count) as block:
                self._block(code, record, item, row, block)

    def _block(self, code: Code, record: Record, item: Value, row: Value, block: Value) -> None:
        scale = record.scales + row * record.scale_row_step + block * record.scale_step
        zero = record.zero_points + row * record.zero_row_step + block * record.zero_step
        factor, centre = scale.of(np.float32).load(), zero.of(np.int64).load().to(np.float32)
        read, written = ((n * record.block_count + block) * record.block for n in (row, item))

        def convert(start: Value, count: Value | None) -> None:
            steps = self._load(code, record.table.of(self.dtype), read + start, count)
            real = (steps.to(np.float32) - centre) * factor
            code.store(record.target.of(np.float32) + written + start, real, count)

        code.sweep(record.block, _LANES, convert)

    def _load(self, code: Code, table: Pointer, start: Value, count: Value | None) -> Value:
        if self.bits >= 8:
            return code.load(table + start, _LANES, count).to(np.int32)
        each = 8 // self.bits
        stored = code.load(
            table + start // each, _LANES // each, None if count is None else count // each
        )
        wide = np.int32 if table.dtype.kind == "i" else np.uint32
        spread = stored.shuffle([lane // each for lane in range(_LANES)]).to(wide)
        # Shifting up and back down extends the sign of a signed type.
        shifts = [32 - self.bits * (lane % each + 1) for lane in range(_LANES)]
        return (spread << code.vector(shifts, wide) >> (32 - self.bits)).view(np.int32)
