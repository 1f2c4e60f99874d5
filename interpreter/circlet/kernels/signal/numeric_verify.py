"""NumericVerify, from the quantisation debugger: a tensor's real values minus the exact ones."""

import numpy as np

from circlet.kernels.checks import require, require_type
from circlet.kernels.element_types import FLOAT32, QUANTIZED
from circlet.kernels.elementwise.mapping import launch_map
from circlet.kernels.elementwise.terms import cast, loaded, plain, real
from circlet.kernels.option_map import OptionMap
from circlet.native.routines.expression import compose, scalar
from circlet.native.routines.forbidden import forbidden_call
from circlet.runtime import Context, Node, Recorder, register

_LEAST_TOLERANCE = np.float32(0.1)  # a smaller one turns the check off


def configure_kernel_numeric_verify(op: Node, context: Context) -> None:
    source, exact = op.inputs
    require_type(exact, FLOAT32)
    require_type(op.output, FLOAT32)
    require(exact.size == source.size, f"{exact} has {exact.size} values, expected {source.size}")
    options = OptionMap(op.operator)
    tolerance = options.real("tolerance", default=0)
    is_checked = options.flag("log_if_failed") and tolerance >= _LEAST_TOLERANCE
    op.prepared = tolerance if is_checked else None
    op.output.shape = source.shape


def execute_kernel_numeric_verify(op: Node, recorder: Recorder) -> None:
    (source, exact), target = op.inputs, op.output.array
    operands = [source.array, exact.array.reshape(source.shape)]
    value, scales = loaded(source, 0), np.zeros((), np.float32)
    if source.type != "float16":
        scales, zero_points = source.quantization.broadcast(source.shape)
        value = real("multiply", real("subtract", cast(0, np.float32), cast(3, np.float32)), 2)
        operands += scales, zero_points
    launch_map(recorder, compose(real("subtract", value, 1), len(operands)), target, operands)
    if op.prepared:
        _record_check(op, recorder, scales)


def _record_check(op: Node, recorder: Recorder, scales: np.ndarray) -> None:
    (source, exact), errors, tolerance = op.inputs, op.output.array, op.prepared
    are_faulty = recorder.scratch(errors.shape, np.uint8)
    limit = real("multiply", 1, scalar(tolerance, np.float32))
    test = compose(plain("greater", real("abs", 0), limit), 2)
    launch_map(recorder, test, are_faulty, [errors, scales])
    # A failed call's message may use only that call's arrays, and scratch.
    stored, wanted = (recorder.scratch(tensor.shape, tensor.dtype) for tensor in op.inputs)
    recorder.copy(stored, source.array)
    recorder.copy(wanted, exact.array)

    def explain() -> str:
        place = np.flatnonzero(are_faulty)[0]
        values = stored if source.type == "float16" else source.quantization.real_values(stored)
        return (
            f"element {place} of {source} is {values.flat[place]:g}, "
            f"expected {wanted.flat[place]:g} within {tolerance:g} steps"
        )

    recorder.launch(forbidden_call(are_faulty, 1, 1), explain)


register(
    "NumericVerify",
    configure_kernel_numeric_verify,
    execute_kernel_numeric_verify,
    types=(*QUANTIZED, "float16"),
    inputs=2,
)
