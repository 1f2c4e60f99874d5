"""From files to the values that a model's inputs store. Nothing is cast silently."""

import logging
from collections.abc import Sequence

import numpy as np

from circlet.model import TensorSpec
from circlet.model.checks import located
from circlet.values import dequantize, quantize, to_stored
from circlet.workbench.input_options import InputOptions
from circlet.workbench.readers import check_options_apply, read_values, real_or_stored
from circlet.workbench.shapes import fit_shape
from circlet.workbench.sources import Source, assign_inputs, describe

__all__ = ["InputOptions", "array_to_stored", "assign_inputs", "read_inputs", "store"]

logger = logging.getLogger("circlet.inputs")


def read_inputs(
    sources: Sequence[Source], specs: Sequence[TensorSpec], options: InputOptions
) -> list[np.ndarray]:
    """What `Interpreter.run` takes. `options.for_model` adds the model's own normalisation."""
    check_options_apply(sources, options)
    return [_read_input(source, spec, options) for source, spec in zip(sources, specs, strict=True)]


def array_to_stored(array: np.ndarray, spec: TensorSpec, raw: bool) -> np.ndarray:
    """Floats are real values. Integers of a quantised input's own type are stored ones."""
    return _store_shaped(real_or_stored(array, spec, raw), spec)


def store(values: np.ndarray, spec: TensorSpec) -> np.ndarray:
    """Floats are real values, and integers stored ones."""
    if spec.quantization is None or values.dtype.kind != "f":
        stored = to_stored(values, spec)
        if stored.dtype.kind == values.dtype.kind == "f" and stored.itemsize < values.itemsize:
            _warn_of(np.isinf(stored) & np.isfinite(values), spec, "became infinite")
        return stored
    stored = to_stored(quantize(values, spec), spec)
    scales, _ = spec.quantization.broadcast(stored.shape)
    _warn_of(np.abs(dequantize(stored, spec) - values) > 1.5 * scales, spec, "were clamped")
    return stored


def _warn_of(is_outside: np.ndarray, spec: TensorSpec, fate: str) -> None:
    if count := np.count_nonzero(is_outside):
        logger.warning(
            "%d of %d values lie outside what input %r can hold, and %s",
            *(count, is_outside.size, spec.name, fate),
        )


def _read_input(source: Source, spec: TensorSpec, options: InputOptions) -> np.ndarray:
    array, has_shape = read_values(source, spec, options)
    with located(describe(source)):
        return _store_shaped(array if has_shape else fit_shape(array, spec), spec)


def _store_shaped(array: np.ndarray, spec: TensorSpec) -> np.ndarray:
    stored = store(array[np.newaxis] if spec.shape == (1, *array.shape) else array, spec)
    lengths = zip(spec.shape_signature, stored.shape, strict=False)
    if any(declared not in (-1, actual) for declared, actual in lengths):
        logger.warning(
            "input %r has shape %s, though the model declares %s",
            *(spec.name, list(stored.shape), list(spec.shape_signature)),
        )
    return stored
