"""The stages of a Fourier transform of many rows, in int16, int32 or float64.

Each stage reads one array and writes another in natural order (Stockham's arrangement). The
butterflies are those of KISS FFT, operation for operation, which gives tflite-micro's integers.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends import instruction_set
from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.complex_numbers import Complex, as_factors
from circlet.native.codegen.values import Pointer, Value
from circlet.native.memory import aligned
from circlet.native.routine import Address, Call, Integer, Routine
from circlet.native.routines.elementwise import Function
from circlet.native.routines.pieces import count_pieces, each_whole_vector


class Butterflies(Routine):
    """Joins each `radix` transforms into one, by decimation in time."""

    dtype: str
    radix: int
    is_inverse: bool
    lanes: int
    run: int  # so many butterflies in a row have neighbouring operands

    class Record(NamedTuple):
        target: Address  # [rows, radix, butterflies, 2]
        source: Address  # [rows, bins so far, radix, spacing, 2]
        starts: Address  # int32: where in a row each butterfly's first operand is
        twiddles: Address  # [radix - 1, 2, butterflies]
        butterflies: Integer
        spacing: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        count, twiddles = record.butterflies, record.twiddles.of(self.dtype)
        with each_whole_vector(code, count, self.lanes, begin, end) as (row, start):
            offset, starts = row * count * (2 * self.radix), record.starts.of(np.int32) + start
            source = record.source.of(self.dtype) + offset
            firsts = [source + starts[lane] for lane in range(0, self.lanes, self.run)]
            operands = []
            for leg in range(self.radix):
                places = [first + 2 * leg * record.spacing for first in firsts]
                operand = Complex.load(places, self.run).with_headroom(self.radix)
                if leg:
                    turn = twiddles + (2 * (leg - 1) * count + start)
                    operand *= _load_twiddles(turn, count, self.lanes)
                operands.append(operand)
            target = record.target.of(self.dtype) + (offset + 2 * start)
            for leg, result in enumerate(_JOINS[self.radix](self.is_inverse, *operands)):
                result.store(target + 2 * leg * count)


def _join_2(is_inverse: bool, first: Complex, second: Complex) -> list[Complex]:
    return [first + second, first - second]


def _join_3(is_inverse: bool, first: Complex, second: Complex, third: Complex) -> list[Complex]:
    total, (_, sine) = second + third, _root(1 / 3, is_inverse)
    base, skew = first - total.halved(), (second - third).scaled(sine).times_minus_i()
    return [first + total, base - skew, base + skew]


def _join_4(is_inverse: bool, first: Complex, *others: Complex) -> list[Complex]:
    even, odd = first + others[1], others[0] + others[2]
    base, skew = first - others[1], (others[0] - others[2]).times_minus_i()
    ahead, behind = (base + skew, base - skew)[:: -1 if is_inverse else 1]
    return [even + odd, ahead, even - odd, behind]


def _join_5(is_inverse: bool, first: Complex, *others: Complex) -> list[Complex]:
    (cosine_1, sine_1), (cosine_2, sine_2) = _root(1 / 5, is_inverse), _root(2 / 5, is_inverse)
    outer_sum, inner_sum = others[0] + others[3], others[1] + others[2]
    outer_gap, inner_gap = others[0] - others[3], others[1] - others[2]
    base_1 = first + outer_sum.scaled(cosine_1) + inner_sum.scaled(cosine_2)
    base_2 = first + outer_sum.scaled(cosine_2) + inner_sum.scaled(cosine_1)
    skew_1 = (outer_gap.scaled(sine_1) + inner_gap.scaled(sine_2)).times_minus_i()
    skew_2 = (outer_gap.scaled(sine_2) - inner_gap.scaled(sine_1)).times_minus_i()
    total = first + outer_sum + inner_sum
    return [total, base_1 - skew_1, base_2 - skew_2, base_2 + skew_2, base_1 + skew_1]


_JOINS: dict[int, Callable[..., list[Complex]]] = {4: _join_4, 2: _join_2, 3: _join_3, 5: _join_5}
RADICES = tuple(_JOINS)  # in the order in which KISS FFT divides a length


def _root(turns: float, is_inverse: bool) -> tuple[float, float]:
    return math.cos(math.tau * turns), math.sin(math.tau * turns) * (1 if is_inverse else -1)


class Untangle(Routine):
    """From the transform of (even samples + i * odd samples) to that of the real signal, or back.

    A lane does a bin and its mirror image.
    """

    dtype: str
    is_inverse: bool
    lanes: int

    class Record(NamedTuple):
        packed: Address  # [rows, half, 2]
        spectrum: Address  # [rows, half + 1, 2]
        twiddles: Address  # [2, half // 2]
        half: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        half, pairs, lanes = record.half, record.half >> 1, self.lanes
        with each_whole_vector(code, pairs, lanes, begin, end) as (row, start):
            packed = record.packed.of(self.dtype) + 2 * row * half
            spectrum = record.spectrum.of(self.dtype) + 2 * row * (half + 1)
            with code.when(start.equals(0)):
                self._ends(code, packed, spectrum, spectrum + 2 * half)
            source, target = (spectrum, packed) if self.is_inverse else (packed, spectrum)
            lower, upper = 2 * (start + 1), 2 * (half - start - lanes)
            near = Complex.load([source + lower], lanes).with_headroom(2)
            far = Complex.load([source + upper], lanes).reversed().conjugate().with_headroom(2)
            turn = _load_twiddles(record.twiddles.of(self.dtype) + start, pairs, lanes)
            near, far = self._join(near + far, (near - far) * turn)
            near.store(target + lower)
            far.reversed().store(target + upper)  # second, since the middle bin is in both

    def _ends(self, code: Code, packed: Pointer, first: Pointer, last: Pointer) -> None:
        """The first and last bins are real, and are packed into one."""
        if self.is_inverse:
            Complex(first[0] + last[0], first[0] - last[0]).with_headroom(2).store(packed)
            return
        both, zero = Complex.load([packed], 1).with_headroom(2), code.constant(0, self.dtype)
        Complex(both.real + both.imaginary, zero).store(first)
        Complex(both.real - both.imaginary, zero).store(last)

    def _join(self, even: Complex, odd: Complex) -> list[Complex]:
        if self.dtype == "int16":  # as C promotes it
            even, odd = (term.each(lambda part: part.to(np.int32)) for term in (even, odd))
        sums = [even + odd, (even - odd).conjugate()]
        if not self.is_inverse:
            sums = [total.halved() for total in sums]
        return [total.each(lambda part: part.to(self.dtype)) for total in sums]


def _load_twiddles(reals: Pointer, count: Value, lanes: int) -> Complex:
    return Complex(reals.load(lanes), (reals + count).load(lanes))


class Weighted(Function):
    """A product with a float64 weight, rounded once."""

    dtype: str

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        return lambda value, weight: (value.to(np.float64) * weight).to(self.dtype)


class ComplexProduct(Function):
    """Of two operands whose real and imaginary parts are interleaved."""

    cost = 8

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        def multiply(left: Value, right: Value) -> Value:
            lanes = range(left.lanes)
            straight = left * right.shuffle([lane & ~1 for lane in lanes])
            swapped = left.shuffle([lane ^ 1 for lane in lanes])
            crossed = swapped * right.shuffle([lane | 1 for lane in lanes])
            order = [lane + (lane & 1) * left.lanes for lane in lanes]
            return (straight - crossed).shuffle(order, straight + crossed)

        return multiply


class Magnitude(Function):
    """Of complex numbers, each given as the two float32 in a uint64."""

    is_squared: bool
    cost = 20

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        def magnitude(pairs: Value) -> Value:
            real, imaginary = (
                bits.to(np.uint32).view(np.float32).to(np.float64) for bits in (pairs, pairs >> 32)
            )
            power = real * real + imaginary * imaginary
            return (power if self.is_squared else code.apply("sqrt", power)).to(np.float32)

        return magnitude


def butterfly_tables(
    length: int, radix: int, spacing: int, dtype: np.dtype, is_inverse: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The starts and twiddles of the stage that leaves `spacing` transforms in a row."""
    numbers = np.arange(length // radix, dtype=np.int32)
    turns = numbers - numbers % spacing
    angles = 2 * np.pi * np.outer(range(1, radix), turns) / length
    return 2 * (numbers + (radix - 1) * turns), _twiddles(angles, dtype, is_inverse)


def untangling_table(half: int, dtype: np.dtype, is_inverse: bool) -> np.ndarray:
    return _twiddles(np.pi * (np.arange(1, half // 2 + 1) / half + 0.5), dtype, is_inverse)


def _twiddles(angles: np.ndarray, dtype: np.dtype, is_inverse: bool) -> np.ndarray:
    parts = np.stack([np.cos(angles), np.sin(angles if is_inverse else -angles)], -2)
    return aligned(as_factors(parts, dtype))


def butterflies_call(
    target: np.ndarray,
    source: np.ndarray,
    tables: tuple[np.ndarray, np.ndarray],
    spacing: int,
    is_inverse: bool,
) -> Call:
    """For contiguous arrays [rows, length, 2]."""
    (starts, twiddles), (rows, length, _) = tables, source.shape
    count, lanes = len(starts), _lanes(len(starts), source.dtype)
    run = math.gcd(spacing, lanes)
    routine = Butterflies(source.dtype.name, length // count, is_inverse, lanes, run)
    record = Butterflies.Record(target, source, starts, twiddles, count, spacing)
    return Call(routine, record, rows * count_pieces(count), rows * length * (2 + 16 // lanes))


def untangle_call(
    packed: np.ndarray, spectrum: np.ndarray, twiddles: np.ndarray, is_inverse: bool
) -> Call:
    rows, half, _ = packed.shape
    lanes = _lanes(half // 2, packed.dtype)
    routine = Untangle(packed.dtype.name, is_inverse, lanes)
    record = Untangle.Record(packed, spectrum, twiddles, half)
    return Call(routine, record, rows * count_pieces(half // 2), rows * half * (2 + 16 // lanes))


def _lanes(count: int, dtype: np.dtype) -> int:
    """Products are 64 bits wide, except those of int16. Short rows are done without vectors."""
    lanes = instruction_set().code.lanes // (1 if dtype == np.int16 else 2)
    return lanes if count >= lanes else 1
