"""Working memory that the operators of a plan take turns to use."""

import math

import numpy as np

from circlet import budget
from circlet.native.memory import ALIGNMENT, aligned_zeros


class Scratch:
    def __init__(self) -> None:
        self._block = aligned_zeros(0)
        self._used = 0

    def take(self, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        if dtype.hasobject:
            return budget.allocate(shape, dtype)
        size = math.prod(shape) * dtype.itemsize
        reserved = (size // ALIGNMENT + 2) * ALIGNMENT
        if self._used + reserved > self._block.size:
            # Earlier steps keep the old block. Doubling bounds all of them together.
            self._block, self._used = aligned_zeros(2 * (self._used + reserved)), 0
        start, self._used = self._used, self._used + reserved
        return self._block[start : start + size].view(dtype).reshape(shape)

    def release(self) -> None:
        self._used = 0
