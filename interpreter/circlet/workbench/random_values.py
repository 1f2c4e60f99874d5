"""Seeded random data for an input."""

import numpy as np

from circlet.model import TensorSpec
from circlet.model.element_types import PACKED_BITS


def random_values(spec: TensorSpec, generator: np.random.Generator) -> np.ndarray:
    """Stored values in the declared shape."""
    if spec.dtype == object:
        return np.asarray(generator.choice([b"one", b"two words", b""], spec.shape), object)
    if spec.dtype.kind in "fc":
        return generator.uniform(-1, 1, spec.shape).astype(spec.dtype)
    bits = PACKED_BITS.get(spec.type, 8 * spec.dtype.itemsize)
    if spec.dtype.kind == "b" or bits > 16:  # wide integers are mostly indices
        return generator.integers(0, 2, spec.shape).astype(spec.dtype)
    least = -(1 << (bits - 1)) if spec.dtype.kind == "i" else 0
    return generator.integers(least, least + (1 << bits), spec.shape, spec.dtype)
