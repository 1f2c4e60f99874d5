"""Quantised functions that go by way of real numbers."""

from collections.abc import Callable

import numpy as np

from circlet.kernels.elementwise.mapping import tabulate
from circlet.kernels.interpolation import interpolation_table
from circlet.native.rounding import round_away
from circlet.native.routines.elementwise import Formula
from circlet.runtime import Context, Node

Curve = Callable[[np.ndarray], np.ndarray]


def in_double(function: Curve) -> Curve:
    """Rounded once to the argument's type, as C's library does and numpy's float32 loops do not."""
    return lambda x: np.asarray(function(x.astype(np.float64)), x.dtype)


def tabulate_curve(op: Node, context: Context, curve: Curve) -> Formula:
    """The peers' table for 8-bit inputs, which is made in float32. It also serves for 16 bits."""
    source, output = op.inputs[0], op.output
    scale, offset = np.float32(source.scale), source.zero_point
    output_scale, zero_point = np.float32(output.scale), output.zero_point

    def stored(values: np.ndarray) -> np.ndarray:
        results = curve(scale * (values - offset).astype(np.float32))
        return np.nan_to_num(round_away(results * (1 / output_scale))) + zero_point

    return tabulate(op, context, stored)


def tabulate_chords(op: Node, context: Context, curve: Curve) -> Formula:
    """As `tabulate_curve`, but int16 follows LiteRT's 512 chords of the curve."""
    source, output = op.inputs[0], op.output
    if source.type != "int16" or source.zero_point or output.zero_point:
        return tabulate_curve(op, context, curve)

    def bounded(real: np.ndarray) -> np.ndarray:
        """A chord to infinity would have no middle."""
        return np.minimum(curve(real), np.float32(output.scale * 2.0**100))

    def stored(values: np.ndarray) -> np.ndarray:
        ends = interpolation_table(bounded, source.scale, 0, output.scale).astype(np.int64)
        index = 256 + (values >> 7)
        return ends[index] + (((ends[index + 1] - ends[index]) * (values & 127) + 64) >> 7)

    return tabulate(op, context, stored)
