"""Keeps one copy of equal prepared arrays, as when an unrolled cell repeats its weights."""

from collections.abc import Hashable

import numpy as np

_SAMPLES = 1024  # bytes that an array is filed under; a match is then compared whole


class Interner:
    def __init__(self) -> None:
        self._arrays: dict[Hashable, np.ndarray] = {}

    def intern(self, array: np.ndarray) -> np.ndarray:
        """An earlier array with the same bytes, or else this one. Neither may be written again."""
        if array.nbytes < _SAMPLES or array.dtype.hasobject or not array.flags.c_contiguous:
            return array
        content = _bytes_of(array)
        sample = content[:: len(content) // _SAMPLES | 1].tobytes()
        known = self._arrays.setdefault((array.shape, array.dtype, hash(sample)), array)
        return known if known is array or np.array_equal(_bytes_of(known), content) else array


def _bytes_of(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1).view(np.uint8)
