"""What the operators that normalise along the last axis share.

The element-wise kernels are imported late, since most models' SOFTMAX does without them.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from circlet.kernels.checks import require_least_rank
from circlet.kernels.element_types import QUANTIZED
from circlet.kernels.elementwise.terms import (
    cast,
    loaded,
    plain,
    rounded,
)
from circlet.native.codegen.fixed_point import exp_of_negative
from circlet.native.rounding import INT32_MAX, rescale_twice, split_multiplier
from circlet.native.routines.elementwise import Formula
from circlet.native.routines.expression import Argument, Term, compose, scalar
from circlet.native.routines.quantized_functions import FixedPoint
from circlet.native.routines.row_map import Statistic
from circlet.runtime import Node, Recorder, Tensor


def configure_rows(op: Node) -> None:
    source = op.inputs[0]
    require_least_rank(source, 1)
    op.output.shape = source.shape


def is_quantized_as(tensor: Tensor, scale: float, zero_point: int) -> bool:
    return math.isclose(tensor.scale, scale, rel_tol=1e-3) and tensor.zero_point == zero_point


def execute_kernel_rows(op: Node, recorder: Recorder) -> None:
    """For the formula that configure has left in `op.prepared`. Later inputs lie along a row."""
    from circlet.kernels.elementwise.mapping import launch_rows

    source, *others = (tensor.array for tensor in op.inputs)
    operands = [source, *(array.reshape(-1) for array in others)]
    launch_rows(recorder, op.prepared, op.output.array, operands)


def statistic(name: str, argument: Argument) -> Term:
    return Term(Formula(Statistic(name)), argument)


def below_peak(argument: Argument) -> Term:
    return plain("subtract", argument, statistic("maximum", argument))


def integer(number: float) -> Term:
    return scalar(number, np.int64)


def fixed_point(name: str, *arguments: Argument) -> Term:
    return Term(Formula(FixedPoint(name)), *arguments)


def in_reals(op: Node, build: Callable[..., Term], dtype: DTypeLike = np.float64) -> Formula:
    """For floats, and for quantisations that no device kernel accepts. `build` works in `dtype`."""
    source, output = op.inputs[0], op.output
    if source.type in QUANTIZED:
        from circlet.kernels.elementwise.stored_values import dequantizer, quantizer

        result = cast(build(cast(Term(dequantizer(source), 0), dtype)), np.float32)
        return compose(Term(quantizer(output, output.scale, output.zero_point), result), 1)
    result = build(*(cast(loaded(x, position), dtype) for position, x in enumerate(op.inputs)))
    result = rounded(result, output) if output.type == "float16" else cast(result, output.dtype)
    return compose(result, len(op.inputs))


def byte_exponents(scale: float) -> tuple[np.ndarray, np.ndarray]:
    """For each distance below a row's peak: -scale * distance and its exponential.

    They have 26 and 31 fraction bits. Where the device gives up, they are the least and 0.
    """
    multiplier, exponent = split_multiplier(min(scale * 2**26, INT32_MAX))
    distances = np.arange(256)
    is_kept = distances <= 31 * 2.0 ** (26 - exponent)
    scaled = rescale_twice(-distances * is_kept, multiplier, exponent)
    return np.where(is_kept, scaled, -INT32_MAX), exp_of_negative(scaled, 5) * is_kept
