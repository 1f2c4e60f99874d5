"""ADD, SUB and MUL."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from circlet.kernels.activation import finish_activation, quantized_limits, real_range, stored_range
from circlet.kernels.element_types import COMPLEX, NUMBERS, QUANTIZED
from circlet.kernels.elementwise.mapping import configure_elementwise, launch_formula, launch_map
from circlet.native.routines.quantized_functions import Rescaled, rescaled
from circlet.runtime import Node, RuntimeGraph, register


class _Operation(NamedTuple):
    formula: str
    function: Callable[[np.ndarray, np.ndarray], np.ndarray]
    options: str


_OPERATIONS = {
    "ADD": _Operation("add", np.add, "AddOptions"),
    "SUB": _Operation("subtract", np.subtract, "SubOptions"),
    "MUL": _Operation("multiply", np.multiply, "MulOptions"),
}


def configure_kernel_arithmetic(op: Node, graph: RuntimeGraph) -> None:
    configure_elementwise(op)
    real_range(op.options.fused_activation_function)
    if op.output.type in QUANTIZED and any(t.is_quantized for t in (*op.inputs, op.output)):
        op.prepared = _product(op) if op.name == "MUL" else _sum(op)


def execute_kernel_arithmetic(op: Node, graph: RuntimeGraph) -> None:
    operation, activation = _OPERATIONS[op.name], op.options.fused_activation_function
    if op.prepared:
        launch_map(op, graph, *op.prepared)
    elif op.output.type == "float32":
        launch_formula(op, graph, operation.formula, activation)
    elif activation == "NONE":
        graph.compute(op, operation.function)
    else:
        low, high = stored_range(op.output, activation)
        graph.compute(op, lambda left, right: np.clip(operation.function(left, right), low, high))
    finish_activation(graph, op.output, activation)


def _sum(op: Node) -> tuple[Rescaled, np.ndarray]:
    """Both operands move to half of the larger scale's range, with room for fraction bits."""
    left, right = op.inputs
    shift = 15 if op.output.type == "int16" else 20
    common = 2 * max(left.scale, right.scale)
    ratios = common / (2**shift * op.output.scale), left.scale / common, right.scale / common
    return _rescaled(op, ratios, shift)


def _product(op: Node) -> tuple[Rescaled, np.ndarray]:
    left, right = op.inputs
    return _rescaled(op, (left.scale * right.scale / op.output.scale,), 0)


def _rescaled(op: Node, ratios: tuple[float, ...], shift: int) -> tuple[Rescaled, np.ndarray]:
    limits = quantized_limits(op.output, op.options.fused_activation_function)
    zero_points = [tensor.zero_point for tensor in op.inputs]
    formula = _OPERATIONS[op.name].formula
    return rescaled(formula, op.output.dtype, limits, zero_points, ratios, shift)


for _name, _operation in _OPERATIONS.items():
    register(
        _name,
        configure_kernel_arithmetic,
        execute_kernel_arithmetic,
        types=(*NUMBERS, *COMPLEX),
        inputs=2,
        options=_operation.options,
    )
