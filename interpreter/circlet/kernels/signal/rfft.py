"""SignalRfft and SignalIrfft. A spectrum has its real and imaginary parts interleaved."""

import numpy as np

from circlet.budget import ELEMENT_WORK, Budget
from circlet.errors import DeclarationError
from circlet.kernels.checks import require, require_same_type
from circlet.kernels.option_map import OptionMap
from circlet.kernels.signal.fixed_fft import FixedFft
from circlet.kernels.signal.stream import last_length
from circlet.runtime import Context, Node, Recorder, register

_TYPES = ("float32", "int16", "int32")


def configure_kernel_rfft(op: Node, context: Context) -> None:
    (source,), length = op.inputs, _read_length(context.budget, op)
    count = last_length(source)
    require(count <= length, f"{source} has {count} samples, expected at most fft_length {length}")
    op.output.shape = (*source.shape[:-1], length + 2)


def configure_kernel_irfft(op: Node, context: Context) -> None:
    (source,), length = op.inputs, _read_length(context.budget, op)
    count = last_length(source)
    require(count == length + 2, f"{source} has {count} values in a row, expected {length + 2}")
    op.output.shape = (*source.shape[:-1], length)


def _read_length(budget: Budget, op: Node) -> int:
    require_same_type(op.inputs[0], op.output)
    length = op.prepared = OptionMap(op.operator).integer("fft_length", 2)
    if length % 2:
        raise DeclarationError(f"fft_length is {length}, expected an even number")
    # A transform's tables and products take 64-bit words for each sample.
    budget.check_temporary("working memory", (*op.inputs[0].shape[:-1], length, 2), np.int64)
    return length


def execute_kernel_rfft(op: Node, recorder: Recorder) -> None:
    length, source, target = op.prepared, op.inputs[0].array, op.output.array
    padded = recorder.scratch((*source.shape[:-1], length), source.dtype)
    recorder.copy(padded[..., : source.shape[-1]], source)
    recorder.copy(padded[..., source.shape[-1] :], np.zeros((), source.dtype))
    if source.dtype == np.float32:
        recorder.call(lambda: np.fft.rfft(padded, out=target.view(np.complex64)))
    else:
        _record_fixed(op, recorder, padded, is_inverse=False)


def execute_kernel_irfft(op: Node, recorder: Recorder) -> None:
    source = op.inputs[0].array
    if source.dtype == np.float32:
        recorder.compute(op, lambda parts: np.fft.irfft(parts.view(np.complex64)))
    else:
        _record_fixed(op, recorder, source, is_inverse=True)


def _record_fixed(op: Node, recorder: Recorder, source: np.ndarray, is_inverse: bool) -> None:
    transform = recorder.remember(
        op, "fft", lambda: FixedFft(recorder.budget, op.prepared, source.dtype, is_inverse)
    )
    rows = source.reshape(-1, source.shape[-1])

    def compute(_: np.ndarray) -> np.ndarray:
        recorder.budget.spend(4 * ELEMENT_WORK * rows.size * op.prepared.bit_length())
        return transform(rows).reshape(op.output.shape)

    recorder.compute(op, compute)


register("SignalRfft", configure_kernel_rfft, execute_kernel_rfft, types=_TYPES)
register("SignalIrfft", configure_kernel_irfft, execute_kernel_irfft, types=_TYPES)
