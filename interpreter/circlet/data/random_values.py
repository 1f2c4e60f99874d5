"""Seeded random data for an input."""

import numpy as np

from circlet.model import TensorSpec
from circlet.model.element_types import integer_range


def random_generator(spec: TensorSpec, seed: int) -> np.random.Generator:
    """Each input has its own, so that its values do not depend on which others are given."""
    return np.random.default_rng([seed, spec.index])


def random_values(spec: TensorSpec, generator: np.random.Generator) -> np.ndarray:
    """Stored values in the declared shape."""
    if spec.dtype == object:
        return np.asarray(generator.choice([b"one", b"two words", b""], spec.shape), object)
    if spec.dtype.kind in "fc":
        return generator.uniform(-1, 1, spec.shape).astype(spec.dtype)
    if spec.dtype.kind == "b" or spec.dtype.itemsize > 2:  # wide integers are mostly indices
        return generator.integers(0, 2, spec.shape).astype(spec.dtype)
    return generator.integers(*integer_range(spec.type), spec.shape, spec.dtype, endpoint=True)
