"""RFFT2D."""

import numpy as np

from circlet.kernels.checks import (
    integers_of,
    require,
    require_least_rank,
    require_shape,
    require_type,
)
from circlet.kernels.element_types import FLOAT32
from circlet.kernels.signal.fourier import Fourier, parts_of
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_rfft_2d(op: Node, context: Context) -> None:
    source, lengths = op.inputs
    require_type(op.output, ("complex64",))
    require_least_rank(source, 2)
    require_shape(lengths, (2,))
    height, width = op.prepared = integers_of(context, lengths)
    require(min(height, width) > 0, f"fft_length is {[height, width]}, expected at least 1 each")
    op.output.shape = (*source.shape[:-2], height, width // 2 + 1)


def execute_kernel_rfft_2d(op: Node, recorder: Recorder) -> None:
    height, width = op.prepared
    fourier, target = Fourier(recorder), parts_of(op.output.array)
    source = op.inputs[0].array[..., :height, :]
    if source.size == 0:
        recorder.copy(target, np.zeros((), np.float32))
        return
    spectrum = fourier.of_reals(fourier.weighted(fourier.fitted(source, (width,))))
    if height > 1:
        columns = fourier.of_complex(fourier.fitted(spectrum.swapaxes(-3, -2), (height, 2)))
        spectrum = fourier.fitted(columns.swapaxes(-3, -2), (2,))
    fourier.weighted(spectrum, 1, target)


register("RFFT2D", configure_kernel_rfft_2d, execute_kernel_rfft_2d, types=FLOAT32, inputs=2)
