"""Softmax along rows. An item is a row."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.fixed_point import one_over_one_plus
from circlet.native.codegen.values import Pointer, Value
from circlet.native.rounding import INT32_MAX
from circlet.native.routine import Address, Integer, Real, Routine
from circlet.native.routines.float_functions import decay
from circlet.native.routines.rescale import round_small

LONG_ROW = 96  # bytes, at least, that pay for a table; no vector is wider
_PEAK_LANES = 16
_BLOCK_ROWS = 8


class FloatSoftmax(Routine):
    class Record(NamedTuple):
        source: Address
        target: Address
        length: Integer
        beta: Real

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        beta = record.beta.to(np.float32)
        with code.loop(begin, end) as row:
            source, target = (array.of(np.float32) + row * record.length for array in record[:2])
            self._row(code, source, target, record.length, beta)

    def _row(
        self, code: Code, source: Pointer, target: Pointer, length: Value, beta: Value
    ) -> None:
        lanes = code.lanes
        # With a negative beta the smallest value gives the largest exponent.
        sign = code.apply("copysign", code.constant(1, np.float32), beta)
        largest = code.variable(code.constant(-np.inf, np.float32, lanes))
        total = code.variable(code.constant(0, np.float32, lanes))

        def find_largest(start: Value, count: Value | None) -> None:
            values = code.load(source + start, lanes, count) * sign
            largest.value = code.at_least(largest.value, code.keep(values, count, -np.inf))

        def exponentiate(start: Value, count: Value | None) -> None:
            powers = decay(code, (code.load(source + start, lanes, count) - peak) * beta)
            code.store(target + start, powers, count)
            total.value += code.keep(powers, count, 0)

        def normalize(start: Value, count: Value | None) -> None:
            code.store(target + start, code.load(target + start, lanes, count) * factor, count)

        code.sweep(length, lanes, find_largest)
        peak = code.reduce(largest.value, code.at_least) * sign
        code.sweep(length, lanes, exponentiate)
        factor = 1.0 / code.reduce(total.value, Value.__add__)
        code.sweep(length, lanes, normalize)


class ByteSoftmax(Routine):
    """Looks values up one by one, which is quicker than a vector gather. The methods:

    - "blocks", for short rows: several rows share the vector that divides by their totals.
    - "table", for long rows of bytes: a row makes a table of its shares, and vectors look into it.
    - "plain", for any row.
    """

    source_dtype: str
    target_dtype: str
    method: str

    class Record(NamedTuple):
        source: Address
        target: Address
        length: Integer
        powers: Address  # int32: the exponential for each distance below the peak, from 255 down
        terms: Address  # int64: the same with 12 bits fewer, as they are summed

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        length, is_block = record.length, self.method == "blocks"
        with code.loop(begin, end, _BLOCK_ROWS if is_block else 1) as row:
            source = record.source.of(self.source_dtype) + row * length
            target = record.target.of(self.target_dtype) + row * length
            if is_block:
                self._block(code, record, source, target, code.at_most(end - row, _BLOCK_ROWS))
            else:
                self._row(code, record, source, target)

    def _row(self, code: Code, record: Record, source: Pointer, target: Pointer) -> None:
        length, powers = record.length, record.powers.of(np.int32)
        first = 255 - self._peak(code, source, length).to(np.int64)
        divider = self._divider(self._total(code, record, source, first))
        if self.method == "plain":
            with code.loop(0, length, once=True) as place:
                target[place] = self._share(code, (powers + first)[source[place]], *divider)
            return
        shares = code.stack(np.uint8, 256)
        with code.loop(0, 256, code.lanes, once=True) as start:
            (shares + start).store(self._share(code, (powers + start).load(code.lanes), *divider))
        lanes, look_up = 4 * code.lanes, code.byte_table(shares)
        with code.loop(0, length, lanes, once=True) as place:
            start = code.at_most(place, length - lanes)  # the last vector overlaps
            entries = first.to(np.uint8) + (source + start).of(np.uint8).load(lanes)
            (target + start).store(look_up(entries))

    def _block(
        self, code: Code, record: Record, source: Pointer, target: Pointer, rows: Value
    ) -> None:
        """Whole vectors run past the end of a row, so the work is done on the stack."""
        length, lanes = record.length, code.lanes
        # The shares are narrower than the powers, and overwrite those that have been read.
        shares = code.stack(np.int32, _BLOCK_ROWS * LONG_ROW + 2 * lanes).of(self.target_dtype)
        powers = shares.of(np.int32) + lanes
        factors, shifts = (code.stack(np.int64, _BLOCK_ROWS) for _ in range(2))
        factors.store(code.constant(1, np.int64, _BLOCK_ROWS))
        with code.loop(0, rows, once=True) as row:
            own = source + row * length
            first = 255 - self._peak(code, own, length).to(np.int64)
            factors[row] = self._total(code, record, own, first, kept=powers + row * length)
        factor, shift = self._divider(factors.load(_BLOCK_ROWS))
        factors.store(factor)
        shifts.store(shift)
        with code.loop(0, rows, once=True) as row, code.loop(0, length, lanes, once=True) as start:
            place = row * length + start
            power = (powers + place).load(lanes)
            (shares + place).store(self._share(code, power, factors[row], shifts[row]))
        code.move(target, shares, rows * length * target.dtype.itemsize)

    def _total(
        self, code: Code, record: Record, source: Pointer, first: Value, kept: Pointer | None = None
    ) -> Value:
        """`first` is the tables' entry for a value of 0. The row's powers go to `kept`."""
        powers, terms = record.powers.of(np.int32) + first, record.terms.of(np.int64) + first

        def term(place: Value) -> Value:
            value = source[place]
            if kept:
                kept[place] = powers[value]
            return terms[value]

        total, unrolled = code.variable(code.constant(0)), record.length & -8
        with code.loop(0, unrolled, 8) as start:
            total.value += reduce(Value.__add__, (term(start + i) for i in range(8)))
        with code.loop(unrolled, record.length) as place:
            total.value += term(place)
        return total.value

    def _divider(self, total: Value) -> tuple[Value, Value]:
        """The factor and the shift that turn a power into its share of the total."""
        zeros = 64 - total.bit_length()
        factor = one_over_one_plus((total << zeros >> 32) & INT32_MAX)
        return factor, 75 - np.iinfo(self.target_dtype).bits - zeros

    def _share(self, code: Code, power: Value, factor: Value, shift: Value) -> Value:
        limits, shift = np.iinfo(self.target_dtype), shift.to(np.uint64)
        # The mask tells LLVM that a multiplication of 32 bits will do.
        factor = factor.to(np.uint64).spread(power.lanes) & 2**32 - 1
        high = (power.view(np.uint32).to(np.uint64) * factor + 2**30) >> 31
        share = ((high + (1 << shift >> 1)) >> shift).to(np.int32)
        return (code.at_most(share, 2**limits.bits - 1) + limits.min).to(self.target_dtype)

    def _peak(self, code: Code, source: Pointer, length: Value) -> Value:
        peak = code.variable(source[0])
        last = length - _PEAK_LANES  # it overlaps, so that no vector is partial
        with code.either(last < 0) as (short, long):
            with short, code.loop(1, length) as place:
                peak.value = code.maximum(peak.value, source[place])
            with long:
                peaks = code.variable((source + last).load(_PEAK_LANES))
                with code.loop(0, last, _PEAK_LANES) as start:
                    peaks.value = code.maximum(peaks.value, (source + start).load(_PEAK_LANES))
                peak.value = code.reduce(peaks.value, code.maximum)
        return peak.value


class RoundedByteSoftmax(ByteSoftmax):
    """In float32, whose bits travel as the integers of `ByteSoftmax` do."""

    class Record(NamedTuple):
        source: Address
        target: Address
        length: Integer
        powers: Address  # float32, in the same order
        scale: Real  # of the results

    def _total(
        self, code: Code, record: Any, source: Pointer, first: Value, kept: Pointer | None = None
    ) -> Value:
        """One by one, since the order decides the last bit."""
        powers = record.powers.of(np.float32) + first
        total = code.variable(code.constant(0, np.float32))
        with code.loop(0, record.length) as place:
            power = powers[source[place]]
            if kept:
                kept[place] = power.view(np.int32)
            total.value += power
        return (total.value * record.scale.to(np.float32)).view(np.int32).to(np.int64)

    def _divider(self, total: Value) -> tuple[Value, Value]:
        factor = (1.0 / total.to(np.int32).view(np.float32)).view(np.int32).to(np.int64)
        return factor, factor

    def _share(self, code: Code, power: Value, factor: Value, shift: Value) -> Value:
        real = power.view(np.float32) * factor.to(np.int32).view(np.float32)
        steps = round_small(code, code.select(real > 0, code.at_most(real, 255.0), 0.0))
        return (steps + np.iinfo(self.target_dtype).min).to(self.target_dtype)
