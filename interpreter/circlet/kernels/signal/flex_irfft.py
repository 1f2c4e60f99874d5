"""TensorFlow's IRFFT, the inverse of a real transform along the last axis."""

import numpy as np

from circlet.kernels.checks import integer_of, require, require_least_rank, require_type
from circlet.kernels.element_types import COMPLEX
from circlet.kernels.signal.fourier import Fourier, parts_of
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_flex_irfft(op: Node, context: Context) -> None:
    source, lengths = op.inputs
    require_type(op.output, [np.finfo(source.dtype).dtype.name])
    require_least_rank(source, 1)
    length, count = integer_of(context, lengths), source.shape[-1]
    require(length >= 0, f"fft_length is {length}, expected at least 0")
    bins = length // 2 + 1
    require(count == 0 or count >= bins, f"{source} has {count} bins, expected at least {bins}")
    op.output.shape = (*source.shape[:-1], length)


def execute_kernel_flex_irfft(op: Node, recorder: Recorder) -> None:
    fourier, target = Fourier(recorder), op.output.array
    bins = fourier.fitted(parts_of(op.inputs[0].array), (target.shape[-1] // 2 + 1, 2))
    fourier.to_reals(bins, target)


register(
    "FlexIRFFT", configure_kernel_flex_irfft, execute_kernel_flex_irfft, types=COMPLEX, inputs=2
)
