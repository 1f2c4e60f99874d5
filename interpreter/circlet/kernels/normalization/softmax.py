"""SOFTMAX, along the last axis."""

import functools
import math
from collections.abc import Callable

import numpy as np

from circlet.kernels.checks import require, require_type
from circlet.kernels.element_types import QUANTIZED
from circlet.kernels.elementwise.terms import (
    cast,
    clamped,
    plain,
    real,
    rescaled_by,
)
from circlet.kernels.interpolation import interpolation_table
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
from circlet.native.rounding import shift_away, split_multiplier
from circlet.native.routine import Call
from circlet.native.routines.elementwise import Formula
from circlet.native.routines.expression import Term, compose, scalar
from circlet.native.routines.quantized_functions import Interpolate
from circlet.native.routines.softmax import LONG_ROW, ByteSoftmax, FloatSoftmax, RoundedByteSoftmax
from circlet.runtime import Context, Node, Recorder, Tensor, register

# The output's scale and zero point that the fixed-point arithmetic is made for, by (input, output).
_USUAL_QUANTIZATION = {
    ("int8", "int8"): (2**-8, -128),
    ("uint8", "uint8"): (2**-8, 0),
    ("int8", "int16"): (2**-16, -32768),
    ("uint8", "int16"): (2**-16, -32768),
    ("int16", "int16"): (2**-15, 0),
}


def configure_kernel_softmax(op: Node, context: Context) -> None:
    source, output, beta = op.inputs[0], op.output, op.options.beta
    configure_rows(op)
    require_type(
        output, dict.fromkeys((source.type, "int16")) if source.type in QUANTIZED else [source.type]
    )
    require(math.isfinite(beta), f"beta is {beta}, expected a finite number")
    if source.type == "float32":
        op.prepared = FloatSoftmax(), beta
    elif _takes_float_table(op, context, beta):
        routine = RoundedByteSoftmax(source.type, output.type, _byte_method(source, output))
        op.prepared = routine, _float_powers(source.scale, beta), output.scale
    elif source.type not in QUANTIZED or not _suits_fixed_point(source, output, beta):
        op.prepared = in_reals(op, lambda x: _softmax(x, beta))
    elif source.type == "int16":
        op.prepared = compose(_of_words(source.scale * beta), 1)
    else:
        op.prepared = _of_bytes(source, output, beta)


def execute_kernel_softmax(op: Node, recorder: Recorder) -> None:
    source = op.inputs[0]
    if isinstance(op.prepared, Formula):
        execute_kernel_rows(op, recorder)
        return
    routine, *parameters = op.prepared
    length = source.shape[-1]
    record = routine.Record(source.array, op.output.array, length, *parameters)
    recorder.launch(Call(routine, record, source.size // length, source.size * 2))


def _takes_float_table(op: Node, context: Context, beta: float) -> bool:
    source, output = op.inputs[0], op.output
    if context.arithmetic(op, source, output).curve != "rounded float":
        return False
    return beta >= 0 and output.zero_point == np.iinfo(output.dtype).min


def _suits_fixed_point(source: Tensor, output: Tensor, beta: float) -> bool:
    is_usual = is_quantized_as(output, *_USUAL_QUANTIZATION[source.type, output.type])
    return source.scale * beta >= 0 and is_usual


def _of_bytes(source: Tensor, output: Tensor, beta: float) -> tuple[object, ...]:
    """The routine, then the rest of its record."""
    routine = ByteSoftmax(source.type, output.type, _byte_method(source, output))
    return routine, *_byte_tables(source.scale * beta)


def _byte_method(source: Tensor, output: Tensor) -> str:
    if source.shape[-1] < LONG_ROW:
        return "blocks"
    return "table" if output.dtype.itemsize == 1 else "plain"


def _float_powers(scale: float, beta: float) -> np.ndarray:
    factor = max(-np.float32(scale) * np.float32(beta), np.finfo(np.float32).min)
    exponents = factor * np.arange(255, -1, -1, dtype=np.float32)
    return np.exp(exponents.astype(np.float64)).astype(np.float32)


@functools.lru_cache(64)
def _byte_tables(scale: float) -> tuple[np.ndarray, ...]:
    powers = byte_exponents(scale)[1][::-1]
    return powers.astype(np.int32), shift_away(powers, 12)


def _of_words(scale: float) -> Term:
    exp, reciprocal = (Formula(Interpolate(), table) for table in _word_tables())
    multiplier, exponent = map(int, split_multiplier(scale / (10 / 65535)))
    farthest = -(2**31 >> min(max(exponent, 0), 31))  # any more would wrap when shifted
    below = plain("subtract", cast(0, np.int64), cast(statistic("maximum", 0), np.int64))
    distance = rescaled_by(
        plain("maximum", below, integer(farthest)), integer(multiplier), integer(exponent)
    )
    power = Term(exp, plain("add", distance, integer(32767)))
    total = statistic("sum", power)
    size = fixed_point("bit_length", total)
    mantissa = fixed_point("shift_away", plain("left_shift", total, integer(17)), size)
    factor = Term(reciprocal, plain("subtract", mantissa, integer(98304)))
    share = fixed_point(
        "shift_away", plain("multiply", power, factor), plain("subtract", size, integer(1))
    )
    return cast(clamped(share, 0, 32767, np.int64), np.int16)


@functools.cache
def _word_tables() -> tuple[np.ndarray, ...]:
    """exp on -10..0, and 1 / (1 + x) on 0..1."""
    steps = np.float32(65535)
    curves: list[tuple[Callable[[np.ndarray], np.ndarray], np.float32, int]] = [
        (lambda x: np.exp(x.astype(np.float64)).astype(np.float32), 10 / steps, 32767),
        (lambda x: 1 / (1 + x), 1 / steps, -32768),
    ]
    return tuple(interpolation_table(*curve, 2 / steps) for curve in curves)


def _softmax(x: Term, beta: float) -> Term:
    power = real("exp", below_peak(real("multiply", x, scalar(beta, np.float64))))
    return real("divide", power, statistic("sum", power))


register(
    "SOFTMAX",
    configure_kernel_softmax,
    execute_kernel_softmax,
    types=("float32", "float16", "float64", *QUANTIZED),
    options="SoftmaxOptions",
)
