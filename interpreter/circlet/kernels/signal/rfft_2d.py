"""RFFT2D. Like LiteRT it works in float64, so that a loud tone leaves the weak bins accurate."""

import numpy as np

from circlet.kernels.checks import (
    integers_of,
    require,
    require_least_rank,
    require_shape,
    require_type,
)
from circlet.kernels.element_types import FLOAT32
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
    source, target = op.inputs[0].array[..., :height, :width], op.output.array
    samples = recorder.scratch(source.shape, np.float64)
    spectrum = recorder.scratch(target.shape, np.complex128)
    rows, padding = np.split(spectrum, [source.shape[-2]], axis=-2)

    def transform() -> None:
        samples[...] = source
        np.fft.rfft(samples, width, out=rows)
        padding.fill(0)
        target[...] = np.fft.fft(spectrum, axis=-2) if height > 1 else spectrum

    recorder.call(transform if source.size else lambda: target.fill(0))


register("RFFT2D", configure_kernel_rfft_2d, execute_kernel_rfft_2d, types=FLOAT32, inputs=2)
