"""SUM and MEAN."""

import numpy as np

from circlet.kernels.reduction.axes import (
    REAL_TYPES,
    configure_kernel_reduction,
    is_rescaled,
    runs_of,
)
from circlet.kernels.reduction.totals import store_totals
from circlet.native.rounding import INT32_MAX, split_multiplier
from circlet.native.routines.reduce import reduce_call
from circlet.native.routines.reducers import FloatMean, RescaledSum, Sum
from circlet.runtime import Node, Recorder, register


def execute_kernel_sum(op: Node, recorder: Recorder) -> None:
    source, output, is_mean = op.inputs[0], op.output, op.name == "MEAN"
    runs = runs_of(recorder, source.array, op.prepared)
    if is_rescaled(op):
        _sum_quantized(op, recorder, runs, runs.shape[1] if is_mean else 1)
    elif runs.size and source.type in (("float32",) if is_mean else ("float32", "int32")):
        recorder.launch(
            reduce_call((FloatMean if is_mean else Sum)(source.type), output.array, runs)
        )
    else:
        function = _mean if is_mean else _total
        recorder.compute(op, lambda *_: function(runs).reshape(output.shape))


def _total(runs: np.ndarray) -> np.ndarray:
    return runs.sum(1, f"{runs.dtype.kind}8")


def _mean(runs: np.ndarray) -> np.ndarray:
    """Integers truncate toward zero. The mean of nothing is NaN, or 0."""
    totals, count = _total(runs), runs.shape[1]
    if runs.dtype.kind == "f":
        return totals / count
    return (totals - np.fmod(totals, count)) // count


def _sum_quantized(op: Node, recorder: Recorder, runs: np.ndarray, divisor: int) -> None:
    source, output, length = op.inputs[0], op.output, runs.shape[1]
    factor = _divided_multiplier(source.scale / output.scale, max(divisor, 1))
    limits, offset = np.iinfo(source.dtype), source.zero_point
    if length and length * max(limits.max - offset, offset - limits.min) <= INT32_MAX:
        parameters = RescaledSum.parameters(offset, *factor, output.zero_point)
        recorder.launch(reduce_call(RescaledSum(source.type), output.array, runs, parameters))
        return

    def compute(*_: np.ndarray) -> np.ndarray:
        totals = runs.sum(1, np.int64) - offset * length
        return store_totals(totals, *factor, output).reshape(output.shape)

    recorder.compute(op, compute)


def _divided_multiplier(ratio: float, divisor: int) -> tuple[int, int]:
    """The device divides the multiplier, not the sum, and does not normalise it again."""
    multiplier, exponent = map(int, split_multiplier(ratio))
    bits = min(divisor.bit_length() - 1, 31 + exponent)
    return (multiplier << bits) // divisor, exponent - bits


for _name in ("SUM", "MEAN"):
    register(
        _name,
        configure_kernel_reduction,
        execute_kernel_sum,
        types=REAL_TYPES,
        inputs=2,
        options="ReducerOptions",
    )
