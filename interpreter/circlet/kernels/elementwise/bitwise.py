"""The logical and the bitwise operators."""

from collections.abc import Callable

import numpy as np

from circlet.kernels.element_types import INTEGERS
from circlet.kernels.elementwise.mapping import (
    configure_elementwise,
    launch_or_compute,
    plain_formula,
)
from circlet.runtime import Context, Node, Recorder, register


def _right_shift(values: np.ndarray, bits: np.ndarray) -> np.ndarray:
    return values >> np.clip(bits, 0, 8 * values.itemsize - 1)


_LOGICAL = {
    "LOGICAL_AND": np.logical_and,
    "LOGICAL_OR": np.logical_or,
    "LOGICAL_NOT": np.logical_not,
}
_BITWISE: dict[str, Callable[..., np.ndarray]] = {
    "BITWISE_XOR": np.bitwise_xor,
    "RIGHT_SHIFT": _right_shift,
}


def configure_kernel_logical(op: Node, context: Context) -> None:
    configure_elementwise(op)
    op.prepared = plain_formula(op, _LOGICAL[op.name].__name__)


def execute_kernel_logical(op: Node, recorder: Recorder) -> None:
    launch_or_compute(op, recorder, _LOGICAL[op.name])


def configure_kernel_bitwise(op: Node, context: Context) -> None:
    configure_elementwise(op)


def execute_kernel_bitwise(op: Node, recorder: Recorder) -> None:
    recorder.compute(op, _BITWISE[op.name])


for _name, _function in _LOGICAL.items():
    register(
        _name,
        configure_kernel_logical,
        execute_kernel_logical,
        types=("bool",),
        inputs=_function.nin,
    )
for _name in _BITWISE:
    register(_name, configure_kernel_bitwise, execute_kernel_bitwise, types=INTEGERS, inputs=2)
