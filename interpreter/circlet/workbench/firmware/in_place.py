"""Where a kernel of tflite-micro may write its output over an input.

RESHAPE skips its copy if the two pointers are equal. Each of the others makes one forward pass, and
reads element i of an input of the output's shape before it writes element i, and never afterwards:
see kernels/internal/reference/, where broadcast_loop.h does so too. CMSIS-NN replaces only ADD and
MUL, whose arm_elementwise_* load 1, 2 or 4 elements and then store the same ones, in plain C, DSP
and MVE alike. SQUEEZE is missing because it calls memcpy, which forbids an overlap.
"""

from collections.abc import Iterator

from circlet.model import ABSENT, Operator, Subgraph

_COPIES = ("RESHAPE", "EXPAND_DIMS")
_ELEMENTWISE = (
    *("ADD", "SUB", "MUL", "QUANTIZE"),
    *("RELU", "RELU6", "LEAKY_RELU", "HARD_SWISH", "LOGISTIC", "TANH"),
)


def overwritable_inputs(operator: Operator, subgraph: Subgraph) -> Iterator[int]:
    """As far as the kernel goes: whether something else still reads them is not asked."""
    if operator.is_custom or operator.name not in (*_COPIES, *_ELEMENTWISE):
        return
    output, is_copy = subgraph.tensors[operator.outputs[0]], operator.name in _COPIES
    for index in operator.inputs[:1] if is_copy else operator.inputs:
        spec = subgraph.tensors[index]
        if index != ABSENT and spec.type == output.type and (is_copy or spec.shape == output.shape):
            yield index
