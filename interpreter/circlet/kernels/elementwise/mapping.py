"""What element-wise kernels share."""

from collections.abc import Callable

import numpy as np

from circlet.kernels.activation import float_limits
from circlet.kernels.checks import broadcast_shape, require_same_type
from circlet.native.memory import aligned
from circlet.native.routines.elementwise import Function, map_call
from circlet.native.routines.float_functions import FloatFunction
from circlet.native.routines.quantized_functions import LookUp
from circlet.runtime import Node, RuntimeGraph


def configure_elementwise(op: Node) -> None:
    """For inputs and an output of one type. Inputs broadcast."""
    require_same_type(*op.inputs, op.output)
    op.output.shape = broadcast_shape(*(tensor.shape for tensor in op.inputs))


def launch_map(op: Node, graph: RuntimeGraph, function: Function, parameters: np.ndarray) -> None:
    operands = [tensor.array for tensor in op.inputs]
    graph.launch(map_call(function, op.output.array, operands, parameters))


def launch_formula(op: Node, graph: RuntimeGraph, name: str, activation: str = "NONE") -> None:
    """One of the native float32 `FORMULAS`."""
    launch_map(op, graph, FloatFunction(name), float_limits(activation))


def tabulate(
    op: Node, graph: RuntimeGraph, function: Callable[[np.ndarray], np.ndarray]
) -> tuple[Function, np.ndarray]:
    """Any function of an 8- or 16-bit input, as the arguments of `launch_map`.

    `function` gets every stored value as int64. Its results are clamped to the output's type.
    """
    dtype, output = op.inputs[0].dtype, op.output.dtype

    def build() -> np.ndarray:
        patterns = np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}")
        with np.errstate(all="ignore"):
            results = function(patterns.view(dtype).astype(np.int64))
            if output.kind in "iu":
                results = np.clip(results, np.iinfo(output).min, np.iinfo(output).max)
            return aligned(results, output)

    return LookUp(f"u{output.itemsize}"), graph.remember(op, "table", build)
