"""L2_NORMALIZATION: each row along the last axis divided by its length."""

import numpy as np

from circlet.kernels.activation import finish_activation, real_range, stored_range
from circlet.kernels.checks import require_same_type
from circlet.kernels.element_types import QUANTIZED
from circlet.kernels.normalization.rows import compute_in_reals, configure_rows, is_quantized_as
from circlet.native.codegen.fixed_point import bit_length, inverse_square_root
from circlet.native.rounding import rescale_twice
from circlet.runtime import Context, Node, Recorder, register

_SHORTEST = 1e-6  # stands in for the length of a row of zeros
_USUAL_ZERO_POINTS = {"int8": 0, "uint8": 128}


def configure_kernel_l2_normalization(op: Node, context: Context) -> None:
    source, output = op.inputs[0], op.output
    require_same_type(source, output)
    configure_rows(op)
    limits = stored_range(output, op.options.fused_activation_function)
    if source.type in QUANTIZED:
        is_usual = is_quantized_as(output, 1 / 128, _USUAL_ZERO_POINTS.get(source.type, 0))
        parameters = source.zero_point, limits
        op.prepared = parameters if is_usual and source.type in _USUAL_ZERO_POINTS else None


def execute_kernel_l2_normalization(op: Node, recorder: Recorder) -> None:
    activation = op.options.fused_activation_function
    if op.prepared is None:
        compute_in_reals(op, recorder, lambda real: np.clip(_unit(real), *real_range(activation)))
        finish_activation(recorder, op.output, activation)
    else:
        recorder.compute(op, lambda values: _in_fixed_point(values, *op.prepared))


def _unit(real: np.ndarray) -> np.ndarray:
    return real / np.maximum(np.linalg.norm(real, axis=-1, keepdims=True), _SHORTEST)


def _in_fixed_point(values: np.ndarray, offset: int, limits: tuple[int, int]) -> np.ndarray:
    steps = values.astype(np.int64) - offset
    squares = np.maximum((steps * steps).sum(-1, keepdims=True), 1)
    quarterings = np.maximum(bit_length(squares) - 28, 0) // 2
    multiplier, exponent = inverse_square_root(squares >> 2 * quarterings)
    # The factor of 128 goes into int8's shift but into uint8's values, and so they round apart.
    bits = 7 if values.dtype == np.uint8 else 0
    results = rescale_twice(steps << bits, multiplier, exponent - quarterings + 7 - bits)
    return np.clip(results + _USUAL_ZERO_POINTS[values.dtype.name], *limits)


register(
    "L2_NORMALIZATION",
    configure_kernel_l2_normalization,
    execute_kernel_l2_normalization,
    types=("float32", *QUANTIZED),
    options="L2NormOptions",
)
