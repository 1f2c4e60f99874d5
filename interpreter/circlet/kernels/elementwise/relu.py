"""RELU and its bounded forms."""

from circlet.kernels.activation import quantized_limits
from circlet.kernels.element_types import FLOATS, QUANTIZED
from circlet.kernels.elementwise.mapping import configure_elementwise, execute_kernel_map, operation
from circlet.kernels.elementwise.stored_values import requantizer
from circlet.runtime import Context, Node, register


def configure_kernel_relu(op: Node, context: Context) -> None:
    configure_elementwise(op)
    if op.output.type in QUANTIZED:
        # tflite-micro's RELU6 only clamps, which is wrong where the quantisations differ.
        op.formula = requantizer(op, context, quantized_limits(op.output, op.name))
    else:
        op.formula = operation(op, "identity", op.name)


for _name in ("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1"):
    register(_name, configure_kernel_relu, execute_kernel_map, types=(*FLOATS, *QUANTIZED))
