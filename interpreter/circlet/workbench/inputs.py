"""From files to the values that a model's inputs store. Nothing is cast silently."""

from collections.abc import Sequence

import numpy as np

from circlet.data.shapes import fit_shape
from circlet.data.sources import Source, assign_inputs, describe
from circlet.model import TensorSpec
from circlet.model.checks import located
from circlet.workbench.input_options import InputOptions
from circlet.workbench.readers import check_options_apply, read_values
from circlet.workbench.storing import store

__all__ = ["InputOptions", "assign_inputs", "read_inputs"]


def read_inputs(
    sources: Sequence[Source], specs: Sequence[TensorSpec], options: InputOptions
) -> list[np.ndarray]:
    """What `Interpreter.run` takes. `options.for_model` adds the model's own normalisation."""
    check_options_apply(sources, options)
    return [_read_input(source, spec, options) for source, spec in zip(sources, specs, strict=True)]


def _read_input(source: Source, spec: TensorSpec, options: InputOptions) -> np.ndarray:
    array, has_shape = read_values(source, spec, options)
    with located(describe(source)):
        return _store_shaped(array if has_shape else fit_shape(array, spec), spec)


def _store_shaped(array: np.ndarray, spec: TensorSpec) -> np.ndarray:
    return store(array[np.newaxis] if spec.shape == (1, *array.shape) else array, spec)
