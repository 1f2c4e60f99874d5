"""Integer weights that change in each run, put in the order that Dense reads."""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Integer, Routine
from circlet.native.routines.dense import Products


class PackIntegers(Routine):
    """An item is one vector of channels of one matrix. Channels are contiguous in the source."""

    dtype: str
    products: Products
    bias_dtype: str

    class Record(NamedTuple):
        source: Address
        matrices: Address  # int64 offsets in bytes
        stride: Integer  # in bytes
        depth: Integer
        channel_count: Integer
        vector_count: Integer  # in a matrix: whole blocks
        columns: Integer  # vectors in a block
        shift: Integer  # taken from each weight
        zero_point: Integer  # of the weights
        source_zero_point: Integer  # of what they will multiply
        target: Address
        fixed_constants: Address  # the epilogue's, whose bias is still to lose that zero point
        constant_bytes: Integer  # for each vector
        constants: Address

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        lanes, group = code.lanes, self.products.group
        steps = (record.depth + (group - 1)) // group
        with code.loop(begin, end) as item:
            matrix, first = item // record.vector_count, item % record.vector_count * lanes
            source = record.source + record.matrices.of(np.int64)[matrix]
            source += first * np.dtype(self.dtype).itemsize
            column = item % record.columns
            target = record.target.of(self.products.weight_dtype)
            target += ((item - column) * steps + column) * (lanes * group)
            fixed, own = (
                array + item * record.constant_bytes
                for array in (record.fixed_constants, record.constants)
            )
            code.move(own, fixed, record.constant_bytes)
            bias, count = own.of(self.bias_dtype), record.channel_count - first
            with code.either(count >= lanes) as (whole, partial):
                with whole:
                    self._vector(code, record, source, target, bias, None)
                with partial:
                    self._vector(code, record, source, target, bias, count)

    def _vector(
        self,
        code: Code,
        record: Record,
        source: Pointer,
        target: Pointer,
        bias: Pointer,
        count: Value | None,
    ) -> None:
        lanes, group, depth = code.lanes, self.products.group, record.depth
        bits, shift = 8 * target.dtype.itemsize, record.shift.to(np.int32)
        total = code.variable(code.constant(0, bias.dtype, lanes))

        def weights(place: Value) -> Value:
            row = (source + place * record.stride).of(self.dtype)
            return code.load(row, lanes, count).to(np.int32) - shift

        def store(step: Value, rows: list[Value]) -> None:
            total.value += sum(rows[1:], rows[0]).to(bias.dtype)
            fields = [(row & ((1 << bits) - 1)) << (bits * i) for i, row in enumerate(rows)]
            words = sum(fields[1:], fields[0]).to(f"i{bits * group // 8}")
            (target + step * record.columns * lanes).store(words)

        whole = depth & -group
        with code.loop(0, whole, group) as start:
            store(start, [weights(start + i) for i in range(group)])
        with code.when(whole < depth):
            # A last step that is not full moves back, and has zeros for what is read twice.
            places = [code.at_least(depth - group, 0) + i for i in range(group)]
            rows = [weights(code.at_most(place, depth - 1)) for place in places]
            masks = [-((place >= whole) & (place < depth)).to(np.int32) for place in places]
            store(whole, list(map(Value.__and__, rows, masks)))
        centred = total.value + ((record.shift - record.zero_point) * depth).to(bias.dtype)
        bias.store(bias.load(lanes) - centred * record.source_zero_point.to(bias.dtype))
