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
from circlet.runtime import Node, Recorder, Tensor, register
from circlet.targets.arithmetic import in_float32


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
    offset, zero_point, method = source.zero_point, output.zero_point, _method(op, recorder)
    if method == "divided ratio":
        offset, (factor, zero_point) = 0, _divided_ratio(source, output, divisor)
    else:
        divisor = 1 if method == "divided result" else divisor
        factor = _divided_multiplier(source.scale / output.scale, divisor)
    limits = np.iinfo(source.dtype)
    fits = length * max(limits.max - offset, offset - limits.min) <= INT32_MAX
    fits = fits and zero_point >= limits.min - 2**14  # narrowing adds it in 16 bits
    reducer: type[RescaledSum | WideSum] = RescaledSum if fits else WideSum
    parameters = reducer.parameters(offset, *factor, zero_point)
    variant = reducer(source.type, method == "divided result")
    reduce(recorder, variant, output.array, runs, parameters)


def _method(op: Node, recorder: Recorder) -> str:
    source = op.inputs[0]
    is_over_image = source.rank == 4 and op.prepared == [1, 2] and op.options.keep_dims
    arithmetic = recorder.arithmetic(op, source, op.output)
    return arithmetic.image_mean if is_over_image else "divided multiplier"


def _divided_ratio(source: Tensor, output: Tensor, divisor: int) -> tuple[tuple[int, int], int]:
    """The factor for a sum of stored values, and what is added after it. Both are from float32."""
    ratio = in_float32(source.scale, 1, divisor * output.scale)
    excess = np.float32(in_float32(source.scale, source.zero_point, output.scale)) + 0.5
    return _divided_multiplier(ratio, 1), output.zero_point - int(min(float(excess), 2**30))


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
