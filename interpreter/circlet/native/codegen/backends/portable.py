"""The vector vocabulary, in a form that is right on any CPU. Back ends override parts of it."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, TypeVar, cast

import numpy as np
from llvmlite import ir
from numpy.typing import DTypeLike

from circlet.native.codegen.flow import Flow
from circlet.native.codegen.values import Operand, Pointer, Value, concatenate, llvm_type

Choice = TypeVar("Choice", Value, Pointer)


def suffix(value: Value) -> str:
    """How LLVM spells a type in the name of an intrinsic."""
    element = f"{'f' if value.dtype.kind == 'f' else 'i'}{8 * value.dtype.itemsize}"
    return element if value.lanes == 1 else f"v{value.lanes}{element}"


class Code(Flow):
    """What a routine is written with. `count` is how many lanes are in use; None means all."""

    lanes: ClassVar[int] = 4  # of 32 bits
    registers: ClassVar[int] = 16
    # The type of the activations in `dot_bytes`, or None without such an instruction.
    dot_dtype: ClassVar[str | None] = None
    pair_cost: ClassVar[float] = 4  # of `dot_pairs`, in multiply-adds
    has_rescale: ClassVar[bool] = False
    has_scale: ClassVar[bool] = False
    has_byte_pairs: ClassVar[bool] = False
    converts_halves: ClassVar[bool] = False  # between float16 and float32, by an instruction
    register_class: ClassVar[str | None] = None  # of vectors, in LLVM's inline assembly
    spin_count: ClassVar[int] = 200_000  # rounds of `pause` in about a fifth of a millisecond

    def scheduling_barrier(self, value: Value) -> Value:
        """The value, computed by this point and before any later load.

        Left alone, LLVM does a tile's loads first and its arithmetic last, and spills.
        """
        if not self.register_class or value.lanes * value.dtype.itemsize != 4 * self.lanes:
            return value
        signature = ir.FunctionType(value.ir.type, [value.ir.type])
        constraints = f"={self.register_class},0,~{{memory}}"
        return value.like(self.builder.asm(signature, "", constraints, [value.ir], True))

    def pause(self) -> None:
        """Tell the CPU that this thread is only waiting."""

    def prefetch(self, place: Pointer, is_urgent: bool = True) -> None:
        """Ask for a cache line that will be read. Any address will do.

        One that is not urgent stays out of the first-level cache.
        """
        reading, locality, data = (ir.IntType(32)(flag) for flag in (0, 2 + is_urgent, 1))
        self.intrinsic("prefetch.p0", ir.VoidType(), place.ir, reading, locality, data)

    def select(self, condition: Value, chosen: Choice, other: Choice | float) -> Choice:
        if isinstance(chosen, Pointer):
            address = self.builder.select(condition.ir, chosen.ir, cast(Pointer, other).ir)
            return Pointer(self.builder, address, chosen.dtype)
        first, second = chosen.spread(max(chosen.lanes, condition.lanes)).matched(
            cast(Operand, other)
        )
        return first.like(self.builder.select(condition.ir, first.ir, second.ir))

    def at_most(self, value: Value, limit: Operand) -> Value:
        """NaN in `value` stays."""
        value, limit = value.matched(limit)
        return self.select(value > limit, limit, value)

    def at_least(self, value: Value, limit: Operand) -> Value:
        """NaN in `value` stays."""
        value, limit = value.matched(limit)
        return self.select(value < limit, limit, value)

    def maximum(self, left: Value, right: Value) -> Value:
        """NaN on either side gives NaN."""
        return self._keeping_nan(self.at_least(left, right), right)

    def minimum(self, left: Value, right: Value) -> Value:
        """NaN on either side gives NaN."""
        return self._keeping_nan(self.at_most(left, right), right)

    def _keeping_nan(self, result: Value, operand: Value) -> Value:
        if operand.dtype.kind != "f":
            return result
        return self.select(operand.differs(operand), operand, result)

    def clamp(self, value: Value, low: Operand, high: Operand) -> Value:
        return self.at_most(self.at_least(value, low), high)

    def apply(self, name: str, *values: Value) -> Value:
        """One of LLVM's lane-wise intrinsics: sqrt, fabs, floor, maximum, ..."""
        first = values[0]
        arguments = [first.matched(value)[1].ir for value in values]
        return first.like(self.intrinsic(f"{name}.{suffix(first)}", first.ir.type, *arguments))

    def multiply_add(self, left: Value, right: Operand, addend: Operand) -> Value:
        if left.dtype.kind != "f":
            return left * right + addend
        left, right = left.matched(right)
        return self.apply("fmuladd", left, right, left.matched(addend)[1])

    def reduce(self, value: Value, combine: Callable[[Value, Value], Value]) -> Value:
        """All lanes combined into a scalar."""
        while value.lanes > 1:
            half = value.lanes // 2
            value = combine(value.part(0, half), value.part(half, half))
        return value

    def sweep(self, length: Value, lanes: int, body: Callable[[Value, Value | None], Any]) -> None:
        """Call `body(start, count)` for each vector of a row; only the last may be partial."""
        whole = length & -lanes
        with self.loop(0, whole, lanes) as start:
            body(start, None)
        with self.when(whole < length):
            body(whole, length - whole)

    def keep(self, value: Value, count: Value | None, filler: float) -> Value:
        """The first `count` lanes, with `filler` in the others."""
        if count is None:
            return value
        places = self.vector(range(value.lanes), f"i{value.dtype.itemsize}")
        return self.select(places < count.to(places.dtype), value, filler)

    def load(self, source: Pointer, lanes: int, count: Value | None = None) -> Value:
        """Lanes past `count` are zero, and their memory is not touched."""
        return source.load(lanes) if count is None else self._load_part(source, lanes, count)

    def store(self, target: Pointer, value: Value, count: Value | None = None) -> None:
        if count is None:
            target.store(value)
        else:
            self._store_part(target, value, count)

    def _load_part(self, source: Pointer, lanes: int, count: Value) -> Value:
        staging = self.stack(source.dtype, lanes)
        staging.store(self.constant(0, source.dtype, lanes))
        self._move_part(staging, source, self.clamp(count, 0, lanes), lanes)
        return staging.load(lanes)

    def _store_part(self, target: Pointer, value: Value, count: Value) -> None:
        with self.either(count >= value.lanes) as (whole, partial):
            with whole:
                target.store(value)
            with partial:
                staging = self.stack(value.dtype, value.lanes)
                staging.store(value)
                self._move_part(target, staging, self.at_least(count, 0), value.lanes - 1)

    def _move_part(self, target: Pointer, source: Pointer, count: Value, most: int) -> None:
        """A piece for each bit of the count. To call memcpy, LLVM would spill a tile's sums."""
        for size in (1 << bit for bit in reversed(range(most.bit_length()))):
            with self.when((count & size).differs(0)):
                start = count & -2 * size
                target.of(source.dtype)[start] = (source + start).load(size)

    def move(self, target: Pointer, source: Pointer, size: Value) -> None:
        """Copy bytes that do not overlap."""
        arguments = target.ir, source.ir, size.ir, ir.IntType(1)(0)
        self.intrinsic("memcpy.p0.p0.i64", ir.VoidType(), *arguments)

    def gather(self, table: Pointer, indices: Value) -> Value:
        return self.gather_as(table.dtype, table, indices)

    def gather_as(self, dtype: np.dtype, table: Pointer, indices: Value) -> Value:
        """Indices count the table's elements, whatever type is loaded there."""
        if indices.lanes == 1:
            return (table + indices).of(dtype).load()
        result = llvm_type(dtype, indices.lanes)(None)
        for lane in range(indices.lanes):
            entry = (table + indices.part(lane, 1)).of(dtype).load()
            result = self.builder.insert_element(result, entry.ir, ir.IntType(32)(lane))
        return Value(self.builder, result, dtype)

    def byte_table(self, table: Pointer) -> Callable[[Value], Value]:
        """`gather` for uint8 indices and a table of 256 bytes, which may be loaded now."""
        return lambda indices: self.gather(table, indices)

    def look_up_neighbours(self, table: Pointer, indices: Value) -> Value:
        """Entries i and i + 1 of 256 uint16, as the halves of an int32 lane, for int32 i < 255."""
        return self.gather_as(np.dtype(np.int32), table, indices)

    def dot_pairs(self, sums: Value, left: Value, right: Value) -> Value:
        """Add to each int32 lane the products of the two int16 that share its place."""
        products = left.view(np.int16).to(np.int32) * right.view(np.int16).to(np.int32)
        even, odd = (products.shuffle(range(first, products.lanes, 2)) for first in (0, 1))
        return sums + (even + odd)

    def dot_bytes(self, sums: Value, activations: Value, weights: Value) -> Value:
        """Add to each int32 lane the products of four `dot_dtype` and four int8."""
        raise NotImplementedError("only for back ends with a dot_dtype")

    def byte_pairs(self, unsigned: Value, signed: Value) -> Value:
        """In each int16 lane the sum of the products of its two uint8 and int8, which must fit."""
        raise NotImplementedError("only for back ends that have an instruction for it")

    def fraction(self, value: Value) -> Value:
        """Of one float32 vector: what lies above its floor, and 0 for infinity."""
        raise NotImplementedError("only for back ends that have `scale`")

    def scale(self, value: Value, exponent: Value) -> Value:
        """Of one float32 vector: value * 2**floor(exponent)."""
        raise NotImplementedError("only for back ends that have an instruction for it")

    def rescale(self, value: Value, multiplier: Value, exponent: Value) -> Value:
        """`rounding.rescale_twice` for exponents up to 0."""
        raise NotImplementedError("only for back ends that have instructions for it")

    def interleave_bytes(self, rows: Sequence[Value]) -> list[Value]:
        """Byte i of each of two to four rows, side by side in lane i of one or more vectors.

        Spare bytes hold anything.
        """
        length, count = rows[0].lanes, len(rows)
        first = concatenate(rows[:2])
        second = concatenate(rows[2:]) if count == 4 else rows[-1].widened(2 * length)
        order = [min(row, count - 1) * length + lane for lane in range(length) for row in range(4)]
        size = 4 * self.lanes
        return [first.shuffle(order[i : i + size], second) for i in range(0, len(order), size)]

    def narrow(
        self, vectors: Sequence[Value], zero_point: Value, low: Value, high: Value, dtype: DTypeLike
    ) -> Value:
        """Clamp(int32 + zero point) of one, two or four vectors, as one of a narrower type."""
        zero_point, low, high = (value.to(np.int32) for value in (zero_point, low, high))
        # Clamping first keeps the sum from wrapping.
        clamped = [self.clamp(vector, low - zero_point, high - zero_point) for vector in vectors]
        return concatenate([(vector + zero_point).to(dtype) for vector in clamped])
