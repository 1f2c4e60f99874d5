"""LOGISTIC."""

import numpy as np

from circlet.kernels.checks import require
from circlet.kernels.elementwise.mapping import (
    configure_elementwise,
    launch_formula,
    launch_map,
    tabulate,
)
from circlet.native.fixed_point import exp_of_negative, one_over_one_plus
from circlet.native.rounding import INT32_MAX, rescale_twice, shift_away, split_multiplier
from circlet.runtime import Node, RuntimeGraph, register


def configure_kernel_logistic(op: Node, graph: RuntimeGraph) -> None:
    configure_elementwise(op)
    source, output = op.inputs[0], op.output
    if output.type == "int8":
        found = output.scale, output.zero_point
        require(found == (1 / 256, -128), f"{output} is quantised as {found}, not (1/256, -128)")
        scale, zero_point = source.scale, source.zero_point
        op.prepared = tabulate(op, graph, lambda values: _logistic(values - zero_point, scale))


def execute_kernel_logistic(op: Node, graph: RuntimeGraph) -> None:
    if op.prepared:
        launch_map(op, graph, *op.prepared)
    else:
        launch_formula(op, graph, "logistic")


def _logistic(steps: np.ndarray, scale: float) -> np.ndarray:
    multiplier, exponent = split_multiplier(scale * 2**27)
    radius = np.floor(15 * 2.0 ** (27 - exponent))
    value = rescale_twice(steps * (np.abs(steps) < radius), multiplier, exponent)
    upper_half = one_over_one_plus(exp_of_negative(-np.abs(value), 4))
    result = np.select([value > 0, value < 0], [upper_half, INT32_MAX - upper_half], 2**30)
    return np.select([steps <= -radius, steps >= radius], [-128, 127], shift_away(result, 23) - 128)


register("LOGISTIC", configure_kernel_logistic, execute_kernel_logistic, types=("float32", "int8"))
