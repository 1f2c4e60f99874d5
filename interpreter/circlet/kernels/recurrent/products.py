"""The weights of several gates, stacked into one matrix product."""

from collections.abc import Collection

import numpy as np

from circlet.errors import UnsupportedError
from circlet.kernels.checks import require, require_same_type, require_type
from circlet.kernels.linear.convolve import multiply
from circlet.kernels.linear.formats import float_scaling
from circlet.kernels.linear.hybrid import multiply_hybrid
from circlet.kernels.linear.layer import Weights
from circlet.native.routines.float_cells import ACTIVATIONS
from circlet.runtime import Node, Recorder, Tensor

FLOAT_OR_HYBRID = ("float32", "int8", "uint8")
INT16_LIMITS = 0, -32768, 32767  # of sums kept as int16: zero point, low and high


def check_activation(activation: str) -> None:
    if activation not in ACTIVATIONS:
        raise UnsupportedError(f"the fused activation {activation} has no established meaning")


def check_weights(tensors: list[Tensor], types: Collection[str]) -> None:
    require_type(tensors[0], types)
    require_same_type(*tensors)
    for tensor in tensors if tensors[0].type != "float32" else ():
        quantization, rows = tensor.quantization, tensor.shape[0]
        count = quantization.scales.size
        is_by_row = count == 1 or (count == rows and quantization.axis == 0)
        fault = f"{tensor} has {count} scales, expected one, or one for each of its {rows} rows"
        require(is_by_row and not quantization.block_size, fault)


def stacked(
    matrices: Collection[Tensor], biases: Collection[Tensor] = (), source: Tensor | None = None
) -> Weights:
    """A quantised `source` joins the key: tensors may serve twice, and be packed differently."""
    depth = next(iter(matrices)).shape[1]
    shape = sum(matrix.shape[0] for matrix in matrices), 1, 1, depth
    # A declaration alone is not enough: all the calls of an inlined composite share their result's.
    key = tuple(each and (each.spec, each.identity) for each in (*matrices, *biases, source))
    return Weights(
        shape,
        np.dtype(np.float32 if next(iter(matrices)).type == "float32" else np.int8),
        lambda: np.concatenate([_signed(matrix) for matrix in matrices]).reshape(shape),
        (lambda: np.concatenate([bias.array for bias in biases])) if biases else None,
        (*matrices, *biases),
        key=key,
    )


def row_scales(matrices: Collection[Tensor]) -> np.ndarray:
    """As float32, for the rows of `stacked`."""
    scales = [np.broadcast_to(matrix.quantization.scales, matrix.shape[0]) for matrix in matrices]
    return np.concatenate(scales, dtype=np.float32)


def real_values(weights: Tensor) -> np.ndarray:
    if weights.type == "float32":
        return weights.array
    with np.errstate(over="ignore"):
        return np.ascontiguousarray((_signed(weights).T * row_scales([weights])).T)


def multiply_floats(
    op: Node,
    recorder: Recorder,
    source: np.ndarray,
    target: np.ndarray,
    matrices: Collection[Tensor],
    biases: Collection[Tensor] = (),
) -> None:
    """With float or hybrid weights."""
    weights = stacked(matrices, biases)
    if weights.dtype.kind == "f" or source.size == 0:  # nothing to quantise
        multiply(op, recorder, source, target, weights, float_scaling())
    else:
        scales, is_asymmetric = row_scales(matrices), op.options.asymmetric_quantize_inputs
        multiply_hybrid(op, recorder, source, target, weights, scales, is_asymmetric)


def _signed(weights: Tensor) -> np.ndarray:
    """Old converters declared these operators' symmetric weights as uint8."""
    return weights.array.view(np.int8) if weights.type == "uint8" else weights.array
