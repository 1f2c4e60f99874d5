"""TensorFlow's Complex."""

import numpy as np

from circlet.kernels.checks import broadcast_shape, require_same_type, require_type
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_complex(op: Node, context: Context) -> None:
    real, imaginary = op.inputs
    require_same_type(real, imaginary)
    require_type(op.output, (np.result_type(real.dtype, np.complex64).name,))
    op.output.shape = broadcast_shape(real.shape, imaginary.shape)


def execute_kernel_complex(op: Node, recorder: Recorder) -> None:
    (real, imaginary), target = op.inputs, op.output.array
    recorder.copy(target.real, real.array)
    recorder.copy(target.imag, imaginary.array)


register(
    "FlexComplex",
    configure_kernel_complex,
    execute_kernel_complex,
    types=("float32", "float64"),
    inputs=2,
)
