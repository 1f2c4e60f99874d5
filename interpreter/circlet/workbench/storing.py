"""Quantises what was read, and accounts for the values that are clamped."""

import logging
from collections.abc import Iterable

import numpy as np

from circlet.errors import InputError
from circlet.model import TensorSpec
from circlet.units import Fit, check_units
from circlet.values import as_real, round_to_grid, to_stored

logger = logging.getLogger("circlet.inputs")

_BLOCK_VALUES = 2**18  # quantised at a time, since the steps between take many times their memory


def store(values: np.ndarray, spec: TensorSpec) -> np.ndarray:
    """Floats are real values, and integers stored ones."""
    if needs_quantizing(values, spec):
        judge([check_units(as_real(values, spec), spec)])
    return store_unjudged(values, spec)


def store_unjudged(values: np.ndarray, spec: TensorSpec) -> np.ndarray:
    """For what a model made, and for the parts of something that is judged as a whole."""
    if not (spec.quantization and needs_quantizing(values, spec)):
        return _converted(values, spec)
    real = as_real(values, spec)
    if not spec.quantization.is_per_tensor or real.size <= _BLOCK_VALUES:
        return to_stored(round_to_grid(real, spec), spec)
    blocks = np.array_split(real.ravel(), real.size // _BLOCK_VALUES)
    stored = np.concatenate([round_to_grid(block, spec) for block in blocks])
    return to_stored(stored.reshape(real.shape), spec)


def needs_quantizing(values: np.ndarray, spec: TensorSpec) -> bool:
    return spec.quantization is not None and values.dtype.kind == "f"


def add_up(fits: Iterable[Fit]) -> list[Fit]:
    """One for each input."""
    totals: dict[object, Fit] = {}
    for fit in fits:
        totals.setdefault((fit.name, fit.ends), Fit(fit.name, fit.ends)).merge(fit)
    return list(totals.values())


def judge(fits: Iterable[Fit]) -> None:
    """Refuses values in the wrong units, and tells of outliers."""
    for fit in add_up(fits):
        fit.check()
        if fit.clamped:
            logger.warning(
                "%d of %d values lie outside what input %r can hold, and were clamped",
                *(fit.clamped, fit.values, fit.name),
            )


def _converted(values: np.ndarray, spec: TensorSpec) -> np.ndarray:
    stored = to_stored(values, spec)
    if stored.dtype.kind == "f" and stored.dtype != values.dtype:
        for lost in values[np.isinf(stored) & np.isfinite(values)][:1]:
            raise InputError(f"input {spec.name!r} is {spec.type}, which cannot hold {lost:g}")
    return stored
