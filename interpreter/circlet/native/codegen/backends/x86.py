"""The vocabulary on AVX2, and on AVX2 or AVX-512 with VNNI."""

from collections.abc import Callable, Sequence

import numpy as np
from llvmlite import ir
from numpy.typing import DTypeLike

from circlet.native.codegen.backends.portable import Code, suffix
from circlet.native.codegen.values import BOOL, Pointer, Value, concatenate, llvm_type


class Avx2(Code):
    """Has no `dot_bytes`: vpmaddubsw saturates, so it is not exact."""

    lanes = 8
    has_byte_pairs = converts_halves = True
    pair_cost = 1.2
    spin_count = 10_000
    register_class = "v"
    _pack_name = "x86.avx2.{}"
    _least_masked = 4  # bytes in an element that a mask can leave out

    def pause(self) -> None:
        self.intrinsic("x86.sse2.pause", ir.VoidType())

    def dot_pairs(self, sums: Value, left: Value, right: Value) -> Value:
        pairs = left.view(np.int16).ir, right.view(np.int16).ir
        return sums + sums.like(self.intrinsic("x86.avx2.pmadd.wd", sums.ir.type, *pairs))

    def byte_pairs(self, unsigned: Value, signed: Value) -> Value:
        shorts, pairs = signed.view(np.int16), (unsigned.view(np.uint8).ir, signed.view(np.int8).ir)
        return shorts.like(self.intrinsic("x86.avx2.pmadd.ub.sw", shorts.ir.type, *pairs))

    def narrow(
        self, vectors: Sequence[Value], zero_point: Value, low: Value, high: Value, dtype: DTypeLike
    ) -> Value:
        dtype = np.dtype(dtype)
        if dtype.itemsize != 1 or len(vectors) == 1:
            return super().narrow(vectors, zero_point, low, high, dtype)
        halves = [self._pack("packssdw", vectors[i], vectors[i + 1], "int16") for i in (0, -2)]
        first, second = (self.apply("sadd.sat", half, zero_point.to(np.int16)) for half in halves)
        packed = self._pack("packsswb" if dtype.kind == "i" else "packuswb", first, second, dtype)
        packed = self.clamp(packed, low.to(dtype), high.to(dtype))
        # Packing works within each 128 bits, which leaves groups of four bytes transposed.
        order = [4 * part + v for v in range(len(vectors)) for part in range(self.lanes // 4)]
        return packed.view(np.int32).shuffle(order).view(dtype)

    def byte_table(self, table: Pointer) -> Callable[[Value], Value]:
        """A shuffle looks among 16 entries, and gives 0 for a negative index.

        Each row is XORed with the one before, so that all but an index's own row cancel.
        """
        size, name = 4 * self.lanes, self._pack_name.format("pshuf.b")
        rows = [
            (table + 16 * row).load(16).shuffle([*range(16)] * (size // 16)) for row in range(16)
        ]
        rows = [row ^ rows[number - 1] if number % 8 else row for number, row in enumerate(rows)]

        def look_up(indices: Value) -> Value:
            wide = concatenate([indices] * (size // indices.lanes))
            places, halves = wide & 127, [rows[0] & 0] * 2
            for number in range(8):
                for half, row in enumerate(rows[number::8]):
                    halves[half] ^= row.like(self.intrinsic(name, row.ir.type, row.ir, places.ir))
                places -= 16
            return self.select(wide < 128, *halves).part(0, indices.lanes)

        return look_up

    def _load_part(self, source: Pointer, lanes: int, count: Value) -> Value:
        """Stores take no mask here: on AMD's cores with only AVX2 that is slow microcode."""
        if source.dtype.itemsize < self._least_masked:
            return super()._load_part(source, lanes, count)
        zeros = self.constant(0, source.dtype, lanes)
        arguments = source.ir, self._mask(lanes, count), zeros.ir
        name = f"masked.load.{suffix(zeros)}.p0"
        return zeros.like(self.intrinsic(name, zeros.ir.type, *arguments))

    def _mask(self, lanes: int, count: Value) -> ir.Value:
        return (self.vector(range(lanes), np.int32) < self.clamp(count, 0, lanes).to(np.int32)).ir

    def _pack(self, name: str, first: Value, second: Value, dtype: DTypeLike) -> Value:
        result = llvm_type(np.dtype(dtype), 2 * first.lanes)
        packed = self.intrinsic(self._pack_name.format(name), result, first.ir, second.ir)
        return first.like(packed, dtype)


class AvxVnni(Avx2):
    dot_dtype = "uint8"
    pair_cost = 1

    def dot_pairs(self, sums: Value, left: Value, right: Value) -> Value:
        pairs = left.view(np.int16).ir, right.view(np.int16).ir
        return self._dot("vpdpwssd", sums, *pairs)

    def dot_bytes(self, sums: Value, activations: Value, weights: Value) -> Value:
        quads = activations.view(np.uint8).ir, weights.view(np.int8).ir
        return self._dot("vpdpbusd", sums, *quads)

    def interleave_bytes(self, rows: Sequence[Value]) -> list[Value]:
        """Bytes cannot cross the middle of a vector, so both halves load all that they need."""
        if self.lanes > 8:
            return super().interleave_bytes(rows)
        vectors = []
        for start in range(0, rows[0].lanes, 8):
            spread = [row.part(start, 8).view(np.int64).spread(4) for row in rows]
            placed = [
                self._place_rows(spread[first:][:2], first) for first in range(0, len(rows), 2)
            ]
            vectors.append(placed[0] | placed[-1])
        return vectors

    def _place_rows(self, rows: list[Value], first: int) -> Value:
        """One or two rows in each lane's bytes from `first` on, with zeros in the others."""
        both = self.scheduling_barrier(rows[0].shuffle([0, 5, 2, 7], rows[-1])).view(np.int8)
        order = [
            8 * (byte - first) + lane if 0 <= byte - first < 2 else -1
            for lane in range(8)
            for byte in range(4)
        ]
        places = self.vector(order, np.int8)
        return both.like(self.intrinsic("x86.avx2.pshuf.b", both.ir.type, both.ir, places.ir))

    def _dot(self, instruction: str, sums: Value, left: ir.Value, right: ir.Value) -> Value:
        name = f"x86.avx512.{instruction}.{32 * self.lanes}"  # LLVM's name for either encoding
        return sums.like(self.intrinsic(name, sums.ir.type, sums.ir, left, right))


class Avx512(AvxVnni):
    lanes = 16
    registers = 32
    _pack_name = "x86.avx512.{}.512"
    _least_masked = 1
    has_scale = True

    def fraction(self, value: Value) -> Value:
        return self._unmasked("reduce", value, ir.IntType(32)(9))  # round down, and raise nothing

    def scale(self, value: Value, exponent: Value) -> Value:
        return self._unmasked("scalef", value, exponent.ir)

    def _unmasked(self, instruction: str, value: Value, operand: ir.Value) -> Value:
        name = f"x86.avx512.mask.{instruction}.ps.512"
        all_lanes, usual_rounding = ir.IntType(16)(-1), ir.IntType(32)(4)
        arguments = value.ir, operand, value.ir, all_lanes, usual_rounding
        return value.like(self.intrinsic(name, value.ir.type, *arguments))

    def look_up_neighbours(self, table: Pointer, indices: Value) -> Value:
        words = ((indices | (indices << 16)) + (1 << 16)).view(np.uint16)

        def among_64(start: int) -> Value:
            first, second = ((table + start + half).load(32).ir for half in (0, 32))
            name = "x86.avx512.vpermi2var.hi.512"
            return words.like(self.intrinsic(name, words.ir.type, first, words.ir, second))

        is_odd = (words & 64).differs(0)
        low, high = (self.select(is_odd, among_64(s + 64), among_64(s)) for s in (0, 128))
        return self.select(words < 128, low, high).view(np.int32)

    def _store_part(self, target: Pointer, value: Value, count: Value) -> None:
        arguments = value.ir, target.ir, self._mask(value.lanes, count)
        self.intrinsic(f"masked.store.{suffix(value)}.p0", ir.VoidType(), *arguments)

    def _mask(self, lanes: int, count: Value) -> ir.Value:
        bits = self.select(count < lanes, (1 << self.clamp(count, 0, 63)) - 1, -1)
        narrow = self.builder.trunc(bits.ir, ir.IntType(lanes))
        return self.builder.bitcast(narrow, llvm_type(BOOL, lanes))


class Avx512Vbmi(Avx512):
    def byte_table(self, table: Pointer) -> Callable[[Value], Value]:
        quarters = [(table + start).load(64) for start in range(0, 256, 64)]
        return lambda indices: self._permute_bytes(quarters, indices)

    def _permute_bytes(self, quarters: Sequence[Value], indices: Value) -> Value:
        parts = 64 // indices.lanes
        wide = concatenate([indices] * parts)
        low, high = (
            first.like(
                self.intrinsic(
                    "x86.avx512.vpermi2var.qi.512", first.ir.type, first.ir, wide.ir, second.ir
                )
            )
            for first, second in (quarters[:2], quarters[2:])
        )
        return self.select(wide < 128, low, high).part(0, indices.lanes)
