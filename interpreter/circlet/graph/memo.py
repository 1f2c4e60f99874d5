"""What is prepared once and shared by all plans, such as packed weights."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from circlet.budget import Budget

Result = TypeVar("Result")

_SAMPLES = 1024  # bytes that an array is filed under; a match is then compared whole


class Memo:
    def __init__(self, budget: Budget, shared: "Memo | None" = None) -> None:
        """Equal arrays are held once between this one and `shared`."""
        self.held_bytes = 0
        self._budget = budget
        self._results: dict[Hashable, Any] = {}
        self._arrays: dict[Hashable, np.ndarray] = shared._arrays if shared else {}

    def remember(self, key: Hashable, prepare: Callable[[], Result]) -> Result:
        if key not in self._results:
            others = self._budget.held_bytes - self.held_bytes
            self._results[key] = prepare()
            self.held_bytes = self._budget.held_bytes - others
        return self._results[key]

    def token(self, key: Hashable) -> object:
        """The same object for equal keys. Unlike a key made of keys, it is quick to hash."""
        return self._results.setdefault((Memo, key), object())

    def intern(self, array: np.ndarray) -> np.ndarray:
        """An earlier array with the same bytes, or else this one. Neither may be written again.

        An unrolled cell, for one, repeats its weights.
        """
        if array.nbytes < _SAMPLES or array.dtype.hasobject or not array.flags.c_contiguous:
            return array
        content = _bytes_of(array)
        sample = content[:: len(content) // _SAMPLES | 1].tobytes()
        known = self._arrays.setdefault((array.shape, array.dtype, hash(sample)), array)
        return known if known is array or np.array_equal(_bytes_of(known), content) else array


def _bytes_of(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1).view(np.uint8)
