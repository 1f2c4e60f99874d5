"""What the operators that normalise along the last axis share."""

import math
from collections.abc import Callable

import numpy as np

from circlet.kernels.checks import require_least_rank
from circlet.kernels.element_types import QUANTIZED
from circlet.kernels.elementwise.stored_values import quantize_values
from circlet.native.codegen.fixed_point import exp_of_negative
from circlet.native.rounding import INT32_MAX, rescale_twice, split_multiplier
from circlet.runtime import Node, Recorder, Tensor


def configure_rows(op: Node) -> None:
    source = op.inputs[0]
    require_least_rank(source, 1)
    op.output.shape = source.shape


def is_quantized_as(tensor: Tensor, scale: float, zero_point: int) -> bool:
    return math.isclose(tensor.scale, scale, rel_tol=1e-3) and tensor.zero_point == zero_point


def compute_in_reals(op: Node, recorder: Recorder, function: Callable[..., np.ndarray]) -> None:
    """In float64: for floats, and for quantisations that no device kernel accepts."""
    source = op.inputs[0]
    quantization = source.quantization if source.type in QUANTIZED else None

    def compute(values: np.ndarray, *others: np.ndarray) -> np.ndarray:
        real = quantization.real_values(values) if quantization else values
        result = function(real.astype(np.float64), *others)
        return quantize_values(result, op.output) if quantization else result

    recorder.compute(op, compute)


def byte_exponents(scale: float) -> tuple[np.ndarray, np.ndarray]:
    """For each distance below a row's peak: -scale * distance and its exponential.

    They have 26 and 31 fraction bits. Where the device gives up, they are the least and 0.
    """
    multiplier, exponent = split_multiplier(min(scale * 2**26, INT32_MAX))
    distances = np.arange(256)
    is_kept = distances <= 31 * 2.0 ** (26 - exponent)
    scaled = rescale_twice(-distances * is_kept, multiplier, exponent)
    return np.where(is_kept, scaled, -INT32_MAX), exp_of_negative(scaled, 5) * is_kept
