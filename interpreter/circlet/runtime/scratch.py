"""Working memory that operators take turns to use, in all the plans of an interpreter."""

import math

import numpy as np

from circlet.budget import Budget
from circlet.native.memory import ALIGNMENT
from circlet.runtime.arena import SharedBlock


class Scratch:
    """A stack: a loop keeps what it has taken while the operators of its body take more."""

    def __init__(self, budget: Budget, block: SharedBlock) -> None:
        self.used = 0
        self._budget, self._block = budget, block

    def take(self, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        if dtype.hasobject:
            return self._budget.allocate(shape, dtype, "working memory")
        start, size = self.used, math.prod(shape) * dtype.itemsize
        self.used += (size // ALIGNMENT + 2) * ALIGNMENT
        return np.ndarray(shape, dtype, self._block.at_least(self.used), start)
