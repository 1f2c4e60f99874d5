"""From files to the values that a model's inputs store. Nothing is cast silently."""

import logging
from collections.abc import Sequence

import numpy as np

from circlet.model import TensorSpec
from circlet.model.checks import located
from circlet.values import dequantize, quantize, to_stored
from circlet.workbench.input_options import InputOptions
from circlet.workbench.readers import check_options_apply, read_values
from circlet.workbench.shapes import fit_shape
from circlet.workbench.sources import Source, assign_inputs, describe

__all__ = ["InputOptions", "assign_inputs", "read_inputs", "store"]

logger = logging.getLogger("circlet.inputs")

_BLOCK_VALUES = 2**18  # quantised at a time, since the steps between take many times their memory


def read_inputs(
    sources: Sequence[Source], specs: Sequence[TensorSpec], options: InputOptions
) -> list[np.ndarray]:
    """What `Interpreter.run` takes. `options.for_model` adds the model's own normalisation."""
    check_options_apply(sources, options)
    return [_read_input(source, spec, options) for source, spec in zip(sources, specs, strict=True)]


def store(values: np.ndarray, spec: TensorSpec) -> np.ndarray:
    """Floats are real values, and integers stored ones."""
    if spec.quantization is None or values.dtype.kind != "f":
        stored = to_stored(values, spec)
        if stored.dtype.kind == values.dtype.kind == "f" and stored.itemsize < values.itemsize:
            count = np.count_nonzero(np.isinf(stored) & np.isfinite(values))
            _warn_of(int(count), values.size, spec, "became infinite")
        return stored
    grid = spec.quantization
    is_long = grid.is_per_tensor and values.size > _BLOCK_VALUES
    blocks = np.array_split(values.ravel(), values.size // _BLOCK_VALUES) if is_long else [values]
    parts, clamped = [], 0
    for block in blocks:
        parts.append(quantize(block, spec))
        errors = np.abs(dequantize(parts[-1], spec) - block)
        clamped += int(np.count_nonzero(errors > 1.5 * grid.broadcast(block.shape)[0]))
    _warn_of(clamped, values.size, spec, "were clamped")
    return to_stored(np.concatenate(parts).reshape(values.shape) if is_long else parts[0], spec)


def _warn_of(count: int, total: int, spec: TensorSpec, fate: str) -> None:
    if count:
        logger.warning(
            "%d of %d values lie outside what input %r can hold, and %s",
            *(count, total, spec.name, fate),
        )


def _read_input(source: Source, spec: TensorSpec, options: InputOptions) -> np.ndarray:
    array, has_shape = read_values(source, spec, options)
    with located(describe(source)):
        return _store_shaped(array if has_shape else fit_shape(array, spec), spec)


def _store_shaped(array: np.ndarray, spec: TensorSpec) -> np.ndarray:
    return store(array[np.newaxis] if spec.shape == (1, *array.shape) else array, spec)
