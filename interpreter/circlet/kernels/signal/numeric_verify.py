"""NumericVerify, from the quantisation debugger: a tensor's real values minus the exact ones."""

import numpy as np

from circlet.errors import ExecutionError
from circlet.kernels.checks import require, require_type
from circlet.kernels.element_types import FLOAT32, QUANTIZED
from circlet.kernels.option_map import OptionMap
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
    source, tolerance = op.inputs[0], op.prepared
    quantization = None if source.type == "float16" else source.quantization
    steps = quantization.broadcast(source.shape)[0] if quantization else np.float32(0)

    def verify(stored: np.ndarray, exact: np.ndarray) -> np.ndarray:
        real = quantization.real_values(stored) if quantization else stored
        errors = real - exact.reshape(stored.shape)
        if tolerance and (faulty := np.flatnonzero(np.abs(errors) > steps * tolerance)).size:
            raise ExecutionError(
                f"element {faulty[0]} of {source} is {real.flat[faulty[0]]:g}, "
                f"expected {exact.flat[faulty[0]]:g} within {tolerance:g} steps"
            )
        return errors

    recorder.compute(op, verify)


register(
    "NumericVerify",
    configure_kernel_numeric_verify,
    execute_kernel_numeric_verify,
    types=(*QUANTIZED, "float16"),
    inputs=2,
)
