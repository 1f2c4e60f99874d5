"""CUMSUM."""

from circlet.kernels.checks import integer_of, normalize_axis, require_same_type
from circlet.kernels.reduction.axes import REAL_TYPES, is_rescaled, runs_of
from circlet.kernels.reduction.runs import accumulate
from circlet.native.rounding import split_multiplier
from circlet.native.routines.reducers import Sum
from circlet.native.routines.wide_reducers import WideSum
from circlet.runtime import Context, Node, Recorder, register

_FRACTION_BITS = 19  # of the device's running sum


def configure_kernel_cumsum(op: Node, context: Context) -> None:
    source, axis = op.inputs
    require_same_type(source, op.output)
    op.prepared = normalize_axis(integer_of(context, axis), source.rank)
    op.output.shape = source.shape
    if is_rescaled(op):
        _ = source.scale, op.output.scale  # both must have one


def execute_kernel_cumsum(op: Node, recorder: Recorder) -> None:
    source, output = op.inputs[0], op.output
    runs = runs_of(recorder, source.array, [op.prepared])
    if not is_rescaled(op):
        accumulate(recorder, Sum(source.type), output.array, runs, None, op.options)
        return
    multiplier, exponent = map(
        int, split_multiplier(source.scale / output.scale / 2**_FRACTION_BITS)
    )
    parameters = WideSum.parameters(
        source.zero_point, multiplier, exponent, output.zero_point, _FRACTION_BITS
    )
    accumulate(recorder, WideSum(source.type), output.array, runs, parameters, op.options)


register(
    "CUMSUM",
    configure_kernel_cumsum,
    execute_kernel_cumsum,
    types=REAL_TYPES,
    inputs=2,
    options="CumsumOptions",
)
