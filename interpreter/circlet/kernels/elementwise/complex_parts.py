"""REAL, IMAG and COMPLEX_ABS."""

import numpy as np

from circlet.kernels.checks import require_type
from circlet.kernels.element_types import COMPLEX
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_complex_part(op: Node, context: Context) -> None:
    source = op.inputs[0]
    require_type(op.output, (np.finfo(source.dtype).dtype.name,))
    op.output.shape = source.shape


def execute_kernel_complex_part(op: Node, recorder: Recorder) -> None:
    source = op.inputs[0].array
    if op.name == "COMPLEX_ABS":
        recorder.compute(op, np.abs)
    else:
        recorder.copy(op.output.array, source.real if op.name == "REAL" else source.imag)


for _name in ("REAL", "IMAG", "COMPLEX_ABS"):
    register(_name, configure_kernel_complex_part, execute_kernel_complex_part, types=COMPLEX)
