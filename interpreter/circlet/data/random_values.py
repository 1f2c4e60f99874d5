"""Seeded random data for an input."""

from collections.abc import Iterator

import numpy as np

from circlet.data.meanings import Meaning, Values
from circlet.model import TensorSpec
from circlet.model.element_types import integer_range


def random_values(spec: TensorSpec, seed: int) -> Iterator[Values]:
    """Samples in the declared shape, which do not depend on what the other inputs are given."""
    generator = np.random.default_rng([seed, spec.index])
    while True:
        yield Values.one(_draw(spec, generator), Meaning.STORED)


def _draw(spec: TensorSpec, generator: np.random.Generator) -> np.ndarray:
    if spec.dtype == object:
        return np.asarray(generator.choice([b"one", b"two words", b""], spec.shape), object)
    if spec.dtype.kind in "fc":
        return generator.uniform(-1, 1, spec.shape).astype(spec.dtype)
    if spec.dtype.kind == "b" or spec.dtype.itemsize > 2:  # wide integers are mostly indices
        return generator.integers(0, 2, spec.shape).astype(spec.dtype)
    return generator.integers(*integer_range(spec.type), spec.shape, spec.dtype, endpoint=True)
