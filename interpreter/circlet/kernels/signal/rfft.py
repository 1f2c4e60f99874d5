"""SignalRfft and SignalIrfft. A spectrum has its real and imaginary parts interleaved."""

import numpy as np

from circlet.budget import Budget
from circlet.errors import DeclarationError, UnsupportedError
from circlet.kernels.checks import require, require_same_type
from circlet.kernels.option_map import OptionMap
from circlet.kernels.signal.fourier import Fourier, radices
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
    if op.output.type != "float32" and not radices(length // 2):
        raise UnsupportedError(
            f"fft_length is {length}; for integers, half of it must be a product of 2, 3 and 5"
        )
    # A transform's tables take 64-bit words for each sample.
    budget.check_temporary("working memory", (length, 2), np.int64)
    return length


def execute_kernel_rfft(op: Node, recorder: Recorder) -> None:
    fourier, target = Fourier(recorder), op.output.array
    samples = fourier.fitted(op.inputs[0].array, (op.prepared,))
    if op.output.type == "float32":
        spectrum = fourier.of_reals(fourier.weighted(samples))
        fourier.weighted(spectrum.reshape(target.shape), 1, target)
    else:
        fourier.of_reals(samples, target)


def execute_kernel_irfft(op: Node, recorder: Recorder) -> None:
    bins = op.inputs[0].array.reshape(-1, op.prepared // 2 + 1, 2)
    Fourier(recorder).to_reals(bins, op.output.array.reshape(-1, op.prepared))


register("SignalRfft", configure_kernel_rfft, execute_kernel_rfft, types=_TYPES)
register("SignalIrfft", configure_kernel_irfft, execute_kernel_irfft, types=_TYPES)
