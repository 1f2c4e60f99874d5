"""REAL, IMAG and COMPLEX_ABS, and what other operators do with complex numbers."""

from collections.abc import Sequence

import numpy as np

from circlet.kernels.checks import require, require_type
from circlet.kernels.element_types import COMPLEX
from circlet.kernels.elementwise.mapping import (
    launch_map,
)
from circlet.kernels.elementwise.terms import (
    real,
)
from circlet.native.routines.expression import Term, compose
from circlet.runtime import Context, Node, Recorder, Tensor, register


def configure_kernel_complex_part(op: Node, context: Context) -> None:
    source = op.inputs[0]
    require_type(op.output, (np.finfo(source.dtype).dtype.name,))
    op.output.shape = source.shape


def execute_kernel_complex_part(op: Node, recorder: Recorder) -> None:
    source = op.inputs[0].array
    if op.name == "COMPLEX_ABS":
        hypot = compose(real("hypot", 0, 1), 2)
        launch_map(recorder, hypot, op.output.array, parts_of(recorder, op.inputs))
    else:
        recorder.copy(op.output.array, source.real if op.name == "REAL" else source.imag)


def parts_of(recorder: Recorder, tensors: Sequence[Tensor]) -> list[np.ndarray]:
    """The real and the imaginary parts of each, copied apart."""
    views = [view for tensor in tensors for view in (tensor.array.real, tensor.array.imag)]
    parts = [recorder.scratch(view.shape, view.dtype) for view in views]
    for part, view in zip(parts, views, strict=True):
        recorder.copy(part, view)
    return parts


def launch_parts(
    recorder: Recorder, terms: Sequence[Term], output: Tensor, operands: Sequence[np.ndarray]
) -> None:
    """`terms` give the real and the imaginary parts of the output."""
    views = output.array.real, output.array.imag
    part = recorder.scratch(output.shape, views[0].dtype)
    for term, view in zip(terms, views, strict=True):
        launch_map(recorder, compose(term, len(operands)), part, operands)
        recorder.copy(view, part)


def as_pairs(array: np.ndarray) -> np.ndarray:
    """Complex numbers as floats, with a last axis of two."""
    return array[..., None].view(array.real.dtype)


def launch_complex_arithmetic(op: Node, recorder: Recorder, name: str, activation: str) -> None:
    require(activation in ("NONE", "TANH"), f"complex numbers have no order for {activation}")
    if name != "multiply":
        target, *operands = (as_pairs(tensor.array) for tensor in (op.output, *op.inputs))
        launch_map(recorder, compose(real(name, 0, 1), 2), target, operands)
        return
    terms = [
        real("subtract", real("multiply", 0, 2), real("multiply", 1, 3)),
        real("add", real("multiply", 0, 3), real("multiply", 1, 2)),
    ]
    launch_parts(recorder, terms, op.output, parts_of(recorder, op.inputs))


for _name in ("REAL", "IMAG", "COMPLEX_ABS"):
    register(_name, configure_kernel_complex_part, execute_kernel_complex_part, types=COMPLEX)
