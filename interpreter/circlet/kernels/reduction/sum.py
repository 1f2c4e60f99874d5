"""SUM and MEAN."""

import numpy as np

from circlet.kernels.reduction.axes import (
    REAL_TYPES,
    configure_kernel_reduction,
    fold_in_numpy,
    is_rescaled,
    runs_of,
)
from circlet.kernels.reduction.runs import reduce
from circlet.native.rounding import INT32_MAX, split_multiplier
from circlet.native.routines.reducers import FloatMean, IntegerMean, RescaledSum, Sum
from circlet.native.routines.wide_reducers import WideSum
from circlet.runtime import Node, Recorder, register


def execute_kernel_sum(op: Node, recorder: Recorder) -> None:
    source, output, is_mean = op.inputs[0], op.output, op.name == "MEAN"
    if not is_mean and fold_in_numpy(op, recorder, np.add):
        return
    runs, is_float = runs_of(recorder, source.array, op.prepared), source.dtype.kind == "f"
    if not runs.size:
        zero = output.zero_point if is_rescaled(op) else 0
        nothing = np.array(np.nan if is_mean and is_float else zero, output.dtype)
        recorder.copy(output.array, nothing)
    elif is_rescaled(op):
        _sum_quantized(op, recorder, runs, runs.shape[1] if is_mean else 1)
    else:
        reducer = (FloatMean if is_float else IntegerMean) if is_mean else Sum
        reduce(recorder, reducer(source.type), output.array, runs)


def _sum_quantized(op: Node, recorder: Recorder, runs: np.ndarray, divisor: int) -> None:
    source, output, length = op.inputs[0], op.output, runs.shape[1]
    factor = _divided_multiplier(source.scale / output.scale, divisor)
    limits, offset = np.iinfo(source.dtype), source.zero_point
    fits = length * max(limits.max - offset, offset - limits.min) <= INT32_MAX
    reducer: type[RescaledSum | WideSum] = RescaledSum if fits else WideSum
    parameters = reducer.parameters(offset, *factor, output.zero_point)
    reduce(recorder, reducer(source.type), output.array, runs, parameters)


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
