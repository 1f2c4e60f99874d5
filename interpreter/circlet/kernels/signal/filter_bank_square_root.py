"""SignalFilterBankSquareRoot, which also undoes the shift of SignalFftAutoScale."""

import math

import numpy as np

from circlet.kernels.checks import require, require_rank, require_type
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_square_root(op: Node, context: Context) -> None:
    source, bits = op.inputs
    require_rank(source, 1)
    require_rank(bits, 0)
    require_type(bits, ("int32",))
    require_type(op.output, ("uint32",))
    op.output.shape = source.shape


def execute_kernel_square_root(op: Node, recorder: Recorder) -> None:
    def roots(values: np.ndarray, bits: np.ndarray) -> np.ndarray:
        require(0 <= bits < 32, f"the scale is {bits} bits, expected 0 to 31")
        return np.array([_root(value) for value in values.tolist()], np.int64) >> bits

    recorder.compute(op, roots)


def _root(value: int) -> int:
    """The nearest, except that it never outgrows half of a 32-bit or 64-bit word."""
    return min((math.isqrt(4 * value) + 1) // 2, 2**32 - 1 if value >> 32 else 2**16 - 1)


register(
    "SignalFilterBankSquareRoot",
    configure_kernel_square_root,
    execute_kernel_square_root,
    types=["uint64"],
    inputs=2,
)
