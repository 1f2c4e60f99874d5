"""The vocabulary on 64-bit Arm with the dot-product instructions."""

from collections.abc import Sequence

import numpy as np
from llvmlite import ir
from numpy.typing import DTypeLike

from circlet.native.codegen.backends.portable import Code, suffix
from circlet.native.codegen.values import Value, concatenate, llvm_type


class Neon(Code):
    registers = 32
    dot_dtype = "int8"
    spin_count = 20_000
    register_class = "w"
    has_rescale = converts_halves = True

    def pause(self) -> None:
        # `yield` takes no time on most cores, which would make waiting a matter of clock speed.
        self.intrinsic("aarch64.isb", ir.VoidType(), ir.IntType(32)(15))

    def dot_bytes(self, sums: Value, activations: Value, weights: Value) -> Value:
        quads = activations.view(np.int8).ir, weights.view(np.int8).ir
        name = "aarch64.neon.sdot.v4i32.v16i8"
        return sums.like(self.intrinsic(name, sums.ir.type, sums.ir, *quads))

    def rescale(self, value: Value, multiplier: Value, exponent: Value) -> Value:
        high = self.apply("aarch64.neon.sqrdmulh", value, multiplier)
        # The shift rounds halves up, so negative values first move down by one.
        nudged = self.apply("sadd.sat", high, (high & exponent) >> 31)
        return self.apply("aarch64.neon.srshl", nudged, exponent)

    def narrow(
        self, vectors: Sequence[Value], zero_point: Value, low: Value, high: Value, dtype: DTypeLike
    ) -> Value:
        dtype = np.dtype(dtype)
        if dtype.itemsize != 1 or len(vectors) != 4:
            return super().narrow(vectors, zero_point, low, high, dtype)
        words = [self._halve("sqxtn", vectors[i : i + 2], np.dtype(np.int16)) for i in (0, 2)]
        words = [self.apply("sadd.sat", half, zero_point.to(np.int16)) for half in words]
        packed = self._halve("sqxtn" if dtype.kind == "i" else "sqxtun", words, dtype)
        return self.clamp(packed, low.to(dtype), high.to(dtype))

    def _halve(self, instruction: str, vectors: Sequence[Value], dtype: np.dtype) -> Value:
        """Two vectors as one, saturated to half the width."""
        lanes = vectors[0].lanes
        name = f"aarch64.neon.{instruction}.{suffix(self.constant(0, dtype, lanes))}"
        halves = [self.intrinsic(name, llvm_type(dtype, lanes), vector.ir) for vector in vectors]
        return concatenate([Value(self.builder, half, dtype) for half in halves])
