"""What the operators that normalise along the last axis share."""

import math
from collections.abc import Callable

import numpy as np

from circlet.kernels.checks import require
from circlet.kernels.element_types import QUANTIZED
from circlet.kernels.elementwise.quantize import quantize_values
from circlet.runtime import Node, RuntimeGraph, Tensor


def configure_rows(op: Node) -> None:
    source = op.inputs[0]
    require(source.rank > 0, f"{source} is a scalar, expected at least one axis")
    op.output.shape = source.shape


def is_quantized_as(tensor: Tensor, scale: float, zero_point: int) -> bool:
    return math.isclose(tensor.scale, scale, rel_tol=1e-3) and tensor.zero_point == zero_point


def compute_in_reals(op: Node, graph: RuntimeGraph, function: Callable[..., np.ndarray]) -> None:
    """In float64: for floats, and for quantisations that no device kernel accepts."""
    source = op.inputs[0]
    quantization = source.quantization if source.type in QUANTIZED else None

    def compute(values: np.ndarray, *others: np.ndarray) -> np.ndarray:
        real = quantization.real_values(values) if quantization else values
        result = function(real.astype(np.float64), *others)
        return quantize_values(result, op.output) if quantization else result

    graph.compute(op, compute)
