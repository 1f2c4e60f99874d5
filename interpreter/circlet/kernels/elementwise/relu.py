"""RELU and its bounded forms."""

import numpy as np

from circlet.kernels.activation import quantized_limits, real_range
from circlet.kernels.element_types import FLOATS, QUANTIZED
from circlet.kernels.elementwise.mapping import configure_elementwise, formula, launch_or_compute
from circlet.kernels.elementwise.stored_values import requantizer
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_relu(op: Node, context: Context) -> None:
    configure_elementwise(op)
    if op.output.type in QUANTIZED:
        # tflite-micro's RELU6 only clamps, which is wrong where the quantisations differ.
        op.prepared = requantizer(op, context, quantized_limits(op.output, op.name))
    elif op.output.type == "float32":
        op.prepared = formula("identity", op.name)


def execute_kernel_relu(op: Node, recorder: Recorder) -> None:
    low, high = real_range(op.name)
    launch_or_compute(op, recorder, lambda values: np.clip(values, low, high))


for _name in ("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1"):
    register(_name, configure_kernel_relu, execute_kernel_relu, types=(*FLOATS, *QUANTIZED))
