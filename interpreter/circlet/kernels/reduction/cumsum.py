"""CUMSUM."""

import numpy as np

from circlet.kernels.checks import (
    normalize_axis,
    require_one_value,
    require_same_type,
    require_type,
)
from circlet.kernels.element_types import INDICES
from circlet.kernels.reduction.axes import REAL_TYPES, is_rescaled
from circlet.kernels.reduction.totals import store_totals
from circlet.native.rounding import split_multiplier
from circlet.runtime import Context, Node, Recorder, register

_FRACTION_BITS = 19  # of the device's running sum


def configure_kernel_cumsum(op: Node, context: Context) -> None:
    source, axis = op.inputs
    require_same_type(source, op.output)
    require_type(axis, INDICES)
    require_one_value(axis)
    if axis.is_constant:
        normalize_axis(axis.array.item(), source.rank)
    op.output.shape = source.shape
    if is_rescaled(op):
        context.budget.check_temporary("the running sums", source.shape, np.dtype(np.int64))
        ratio = source.scale / op.output.scale / 2**_FRACTION_BITS
        op.prepared = tuple(map(int, split_multiplier(ratio)))


def execute_kernel_cumsum(op: Node, recorder: Recorder) -> None:
    source, options = op.inputs[0], op.options

    def compute(values: np.ndarray, axis: np.ndarray) -> np.ndarray:
        way = normalize_axis(axis.item(), source.rank), options.exclusive, options.reverse
        if op.prepared is None:
            return _running_sums(values, *way)
        multiplier, exponent = op.prepared
        totals = _running_sums(values.astype(np.int64) - source.zero_point, *way)
        return store_totals(totals << _FRACTION_BITS, multiplier, exponent, op.output)

    recorder.compute(op, compute)


def _running_sums(values: np.ndarray, axis: int, exclusive: bool, reverse: bool) -> np.ndarray:
    sums = np.zeros_like(values)
    source, target = (np.moveaxis(a, axis, 0)[:: -1 if reverse else 1] for a in (values, sums))
    if exclusive:
        source, target = source[:-1], target[1:]
    np.cumsum(source, 0, values.dtype, target)
    return sums


register(
    "CUMSUM",
    configure_kernel_cumsum,
    execute_kernel_cumsum,
    types=REAL_TYPES,
    inputs=2,
    options="CumsumOptions",
)
