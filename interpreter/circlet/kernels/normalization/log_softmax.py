"""LOG_SOFTMAX, along the last axis."""

import numpy as np

from circlet.kernels.checks import require_same_type
from circlet.kernels.element_types import QUANTIZED
from circlet.kernels.elementwise.terms import (
    cast,
    plain,
    real,
    stored_steps,
)
from circlet.kernels.normalization.rows import (
    below_peak,
    byte_exponents,
    configure_rows,
    execute_kernel_rows,
    fixed_point,
    in_reals,
    integer,
    is_quantized_as,
    statistic,
)
from circlet.native.rounding import INT32_MAX, shift_away
from circlet.native.routines.elementwise import Formula
from circlet.native.routines.expression import Term, compose, scalar
from circlet.native.routines.quantized_functions import LookUp
from circlet.runtime import Context, Node, Tensor, register


def configure_kernel_log_softmax(op: Node, context: Context) -> None:
    source, output = op.inputs[0], op.output
    require_same_type(source, output)
    configure_rows(op)
    if source.dtype.itemsize == 1 and is_quantized_as(output, 1 / 16, np.iinfo(output.dtype).max):
        op.prepared = context.remember(
            op, "formula", lambda: compose(_in_fixed_point(source, output), 1)
        )
    else:
        is_single = source.type in ("float32", "float16")
        op.prepared = in_reals(op, _log_softmax, np.float32 if is_single else np.float64)


def _log_softmax(x: Term) -> Term:
    shifted = below_peak(x)
    return real("subtract", shifted, real("log", statistic("sum", real("exp", shifted))))


def _in_fixed_point(source: Tensor, output: Tensor) -> Term:
    exponents, powers = byte_exponents(source.scale)
    distance = plain("negative", below_peak(0))
    exponent, power = (
        cast(Term(Formula(LookUp("int32"), table.astype(np.int32)), distance), np.int64)
        for table in (exponents, shift_away(powers, 12))
    )
    total, most = statistic("sum", power), integer(INT32_MAX)
    # Over 4,095 near-equal values wrap the device's total; they get the true logarithm.
    true = real("log", real("multiply", cast(total, np.float64), scalar(2**-19, np.float64)))
    log = plain(
        "where",
        plain("greater", total, most),
        cast(real("multiply", true, scalar(2**26, np.float64)), np.int64),
        fixed_point("logarithm", plain("minimum", total, most)),
    )
    return stored_steps(
        fixed_point("shift_away", plain("subtract", exponent, log), integer(22)), output
    )


register(
    "LOG_SOFTMAX",
    configure_kernel_log_softmax,
    execute_kernel_rows,
    types=("float32", "float16", "float64", *QUANTIZED),
)
