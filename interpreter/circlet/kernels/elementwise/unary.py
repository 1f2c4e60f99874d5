"""The functions of one number whose quantised forms are tables of their real values."""

import math
from typing import NamedTuple

import numpy as np

from circlet.kernels.element_types import FLOATS, INDICES, QUANTIZED
from circlet.kernels.elementwise.mapping import (
    configure_elementwise,
    execute_kernel_map,
    is_quantized,
    operation,
    tabulate,
)
from circlet.kernels.elementwise.real_values import (
    Curve,
    in_double,
    tabulate_chords,
    tabulate_curve,
)
from circlet.native.rounding import rescale
from circlet.native.routines.elementwise import Formula
from circlet.runtime import Context, Node, register

_REALS = (*FLOATS, *QUANTIZED)
_SIGNED = (*_REALS, *INDICES)


class _Unary(NamedTuple):
    function: Curve  # for the tables
    formula: str
    types: tuple[str, ...] = _REALS


def _elu(x: np.ndarray) -> np.ndarray:
    return np.where(x < 0, in_double(np.exp)(x) - 1, x)


def _gelu(x: np.ndarray) -> np.ndarray:
    return 0.5 * x * in_double(np.vectorize(math.erfc))(x * -math.sqrt(0.5))


def _gelu_by_tanh(x: np.ndarray) -> np.ndarray:
    return 0.5 * x * (1 + in_double(np.tanh)(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


_FUNCTIONS = {
    "ABS": _Unary(np.abs, "abs", _SIGNED),
    "NEG": _Unary(np.negative, "negative", _SIGNED),
    "SIGN": _Unary(np.sign, "sign", _SIGNED),
    "SQUARE": _Unary(np.square, "square", _SIGNED),
    "CEIL": _Unary(np.ceil, "ceil"),
    "FLOOR": _Unary(np.floor, "floor"),
    "ROUND": _Unary(np.rint, "round"),
    "SIN": _Unary(np.sin, "sin"),
    "COS": _Unary(np.cos, "cos"),
    "EXP": _Unary(in_double(np.exp), "exp"),
    "LOG": _Unary(in_double(np.log), "log"),
    "ELU": _Unary(_elu, "elu"),
    "GELU": _Unary(_gelu, "gelu"),
    "FlexErf": _Unary(np.vectorize(math.erf), "erf", FLOATS),
}


def configure_kernel_unary(op: Node, context: Context) -> None:
    configure_elementwise(op)
    unary = _unary(op)
    takes_integers = "int32" in unary.types
    if is_quantized(op) or (op.output.type in QUANTIZED and not takes_integers):
        op.formula = _table(op, context, unary.function)
    else:
        op.formula = operation(op, unary.formula)


def _unary(op: Node) -> _Unary:
    if op.name == "GELU" and op.options.approximate:
        return _Unary(_gelu_by_tanh, "gelu_by_tanh")
    return _FUNCTIONS[op.name]


def _table(op: Node, context: Context, curve: Curve) -> Formula:
    source, output = op.inputs[0], op.output
    if op.name == "ABS":
        ratio, offset = source.scale / output.scale, source.zero_point
        return tabulate(op, context, lambda x: rescale(abs(x - offset), ratio) + output.zero_point)
    if op.name == "LOG":
        lowest = (np.iinfo(output.dtype).min - output.zero_point) * output.scale
        return tabulate_chords(op, context, lambda x: np.where(x > 0, curve(x), lowest))
    return (tabulate_chords if op.name in ("EXP", "GELU") else tabulate_curve)(op, context, curve)


for _name, _entry in _FUNCTIONS.items():
    register(
        _name,
        configure_kernel_unary,
        execute_kernel_map,
        types=_entry.types,
        options="GeluOptions" if _name == "GELU" else None,
    )
