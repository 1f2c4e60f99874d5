"""LOG_SOFTMAX, along the last axis."""

import numpy as np

from circlet.kernels.checks import require_same_type
from circlet.kernels.element_types import QUANTIZED
from circlet.kernels.normalization.rows import (
    byte_exponents,
    compute_in_reals,
    configure_rows,
    is_quantized_as,
)
from circlet.native.codegen.fixed_point import logarithm
from circlet.native.rounding import INT32_MAX, shift_away
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_log_softmax(op: Node, context: Context) -> None:
    source, output = op.inputs[0], op.output
    require_same_type(source, output)
    configure_rows(op)
    if source.type in QUANTIZED:
        is_usual = is_quantized_as(output, 1 / 16, np.iinfo(output.dtype).max)
        tables = byte_exponents(source.scale)
        op.prepared = tables if is_usual and source.dtype.itemsize == 1 else None


def execute_kernel_log_softmax(op: Node, recorder: Recorder) -> None:
    if op.prepared is None:
        compute_in_reals(op, recorder, _log_softmax)
    else:
        recorder.compute(op, lambda values: _in_fixed_point(values, *op.prepared))


def _log_softmax(real: np.ndarray) -> np.ndarray:
    shifted = real - real.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def _in_fixed_point(values: np.ndarray, exponents: np.ndarray, powers: np.ndarray) -> np.ndarray:
    distances = (values.max(-1, keepdims=True) - values).view(np.uint8)
    totals = shift_away(powers, 12)[distances].sum(-1, keepdims=True)
    # Over 4,095 near-equal values wrap the device's total; they get the true logarithm.
    true = (np.log(totals / 2**19) * 2**26).astype(np.int64)
    logs = np.where(totals > INT32_MAX, true, logarithm(np.minimum(totals, INT32_MAX)))
    steps = shift_away(exponents[distances] - logs, 22)
    return np.clip(steps, -255, 0) + np.iinfo(values.dtype).max


register(
    "LOG_SOFTMAX",
    configure_kernel_log_softmax,
    execute_kernel_log_softmax,
    types=("float32", "float16", "float64", *QUANTIZED),
)
