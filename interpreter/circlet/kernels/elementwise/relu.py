"""RELU and its bounded forms."""

import numpy as np

from circlet.kernels.activation import quantized_limits, real_range
from circlet.kernels.element_types import FLOATS, QUANTIZED
from circlet.kernels.elementwise.mapping import configure_elementwise, launch_formula, launch_map
from circlet.kernels.elementwise.quantize import requantizer
from circlet.runtime import Node, RuntimeGraph, register


def configure_kernel_relu(op: Node, graph: RuntimeGraph) -> None:
    configure_elementwise(op)
    if op.output.type in QUANTIZED:
        # tflite-micro's RELU6 only clamps, which is wrong where the quantisations differ.
        op.prepared = requantizer(op, graph, quantized_limits(op.output, op.name))


def execute_kernel_relu(op: Node, graph: RuntimeGraph) -> None:
    if op.prepared:
        launch_map(op, graph, *op.prepared)
    elif op.output.type == "float32":
        launch_formula(op, graph, "identity", op.name)
    else:
        low, high = real_range(op.name)
        graph.compute(op, lambda values: np.clip(values, low, high))


for _name in ("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1"):
    register(_name, configure_kernel_relu, execute_kernel_relu, types=(*FLOATS, *QUANTIZED))
