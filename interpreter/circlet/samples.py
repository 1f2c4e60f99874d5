"""The arguments and results of `run_many`: arrays with a leading axis of samples."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from circlet.budget import Budget
from circlet.errors import InputError
from circlet.graph import Tensor
from circlet.kernels.elementwise.stored_values import dequantizer, quantizer
from circlet.model import TensorSpec
from circlet.native.routines.elementwise import Formula, map_call
from circlet.runtime.steps import NativeStep, StepNode
from circlet.runtime.tape import Tape
from circlet.units import Fit
from circlet.values import as_array, dequantize, quantize, to_type

Run = Callable[[Sequence[np.ndarray]], list[np.ndarray]]  # from stacks to stacks


def run_samples(run: Run, values: Sequence[Any], inputs: Sequence[TensorSpec]) -> list[np.ndarray]:
    stacks, are_rows = _as_stacks(values, inputs)
    results = run(list(map(_stored, stacks, inputs)))
    return list(map(_as_rows, results)) if are_rows else results


def predict_samples(
    run: Run, values: Sequence[Any], inputs: Sequence[TensorSpec], outputs: Sequence[TensorSpec]
) -> list[np.ndarray]:
    stacks, are_rows = _as_stacks(values, inputs)
    stored = run(list(map(_stored, map(_quantized, stacks, inputs), inputs)))
    results = list(map(_dequantized, stored, outputs))
    return list(map(_as_rows, results)) if are_rows else results


def _as_stacks(values: Sequence[Any], specs: Sequence[TensorSpec]) -> tuple[list[np.ndarray], bool]:
    """With each sample in its input's rank; and whether the samples came as rows of one batch."""
    if not specs:
        raise InputError("the model has no inputs, so it has no samples")
    arrays = [
        as_array(value, f"input {spec.name!r}", object if spec.type == "string" else None)
        for value, spec in zip(values, specs, strict=True)
    ]
    counts = [array.shape[:1] for array in arrays]
    if len(set(counts)) > 1 or counts[0] in ((), (0,)):
        shapes = ", ".join(str(list(array.shape)) for array in arrays)
        raise InputError(f"got {shapes}, expected the same number of samples first, at least one")
    are_rows = [_are_rows(array, spec) for array, spec in zip(arrays, specs, strict=True)]
    stacks = [a[:, None] if is_row else a for a, is_row in zip(arrays, are_rows, strict=True)]
    return stacks, any(are_rows)


def _as_rows(stack: np.ndarray) -> np.ndarray:
    """Results as those of one batch, where each sample's has a leading 1."""
    return stack[:, 0] if stack.shape[1:2] == (1,) else stack


def _are_rows(array: np.ndarray, spec: TensorSpec) -> bool:
    if array.ndim == len(spec.shape) and spec.shape_signature[0] in (1, -1):
        return True
    if spec.shape and array.ndim != len(spec.shape) + 1:
        raise InputError(
            f"input {spec.name!r} has shape {list(array.shape)}, "
            f"expected a number of samples and then {list(spec.shape_signature)}"
        )
    return False


def _stored(stack: np.ndarray, spec: TensorSpec) -> np.ndarray:
    hint = "; predict_many() takes real values" if spec.quantization else ""
    return np.ascontiguousarray(to_type(stack, spec, f"input {spec.name!r}", hint))


def _quantized(stack: np.ndarray, spec: TensorSpec) -> np.ndarray:
    """`quantize` for each sample."""
    if spec.quantization is None:
        return stack
    if not (_is_plain(spec) and stack.dtype.kind in "biuf" and stack.size):
        return np.stack([_quantize_sample(stack, number, spec) for number in range(len(stack))])
    for number in _suspects(stack.reshape(len(stack), -1), spec):
        _quantize_sample(stack, number, spec)
    with np.errstate(over="ignore"):
        real = np.ascontiguousarray(stack, np.float32)
    tensor = Tensor(spec, Budget())
    return _mapped(quantizer(tensor, tensor.scale, tensor.zero_point), real, spec.dtype)


def _dequantized(stack: np.ndarray, spec: TensorSpec) -> np.ndarray:
    """`dequantize` for each sample."""
    if spec.quantization is None:
        return stack
    if not (_is_plain(spec) and stack.size):
        return np.stack([dequantize(stack[number, ...], spec) for number in range(len(stack))])
    return _mapped(dequantizer(Tensor(spec, Budget())), stack, np.dtype(np.float32))


def _is_plain(spec: TensorSpec) -> bool:
    is_per_tensor = spec.quantization is not None and spec.quantization.is_per_tensor
    return is_per_tensor and spec.type in ("int8", "uint8", "int16")


def _quantize_sample(stack: np.ndarray, number: int, spec: TensorSpec) -> np.ndarray:
    try:
        return quantize(stack[number, ...], spec)
    except InputError as error:
        raise InputError(f"sample {number}: {error}") from None


def _suspects(rows: np.ndarray, spec: TensorSpec) -> list[int]:
    """The samples that `quantize` might refuse. Their extremes clear nearly all of them."""
    fit = Fit.of(np.empty(0), spec)
    if not fit.takes_pixels and not fit.may_refuse(rows.min(), rows.max()):
        return []
    return np.flatnonzero(fit.may_refuse(rows.min(1), rows.max(1))).tolist()


def _mapped(formula: Formula, source: np.ndarray, dtype: np.dtype) -> np.ndarray:
    target = np.empty(source.shape, dtype)
    call = map_call(formula.function, target.reshape(-1), [source.reshape(-1)], formula.parameters)
    Tape([NativeStep(StepNode(()), call)], Budget()).replay()
    return target
