"""AudioSpectrogram: [samples, channels] to [channels, windows, bins], under a Hann window."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from circlet.kernels.checks import require_rank, require_same_type
from circlet.kernels.element_types import FLOAT32
from circlet.kernels.option_map import OptionMap
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_audio_spectrogram(op: Node, context: Context) -> None:
    (source,) = op.inputs
    require_same_type(source, op.output)
    require_rank(source, 2)
    options = OptionMap(op.operator)
    size, stride = options.integer("window_size", 2), options.integer("stride", 1)
    length = 1 << (size - 1).bit_length()
    samples, channels = source.shape
    op.output.shape = (channels, max((samples - size) // stride + 1, 0), length // 2 + 1)
    op.prepared = size, stride, length, options.flag("magnitude_squared")


def execute_kernel_audio_spectrogram(op: Node, recorder: Recorder) -> None:
    size, stride, length, is_squared = op.prepared
    recorder.budget.check_temporary("the spectrum", op.output.shape, np.dtype(np.complex128))
    windows = sliding_window_view(op.inputs[0].array.T, size, axis=1)[:, ::stride]
    hann = np.hanning(size + 1)[:-1]  # the periodic one

    def spectrogram(_: np.ndarray) -> np.ndarray:
        magnitudes = np.abs(np.fft.rfft(windows * hann, length))
        return np.square(magnitudes) if is_squared else magnitudes

    recorder.compute(op, spectrogram)


register(
    "AudioSpectrogram",
    configure_kernel_audio_spectrogram,
    execute_kernel_audio_spectrogram,
    types=FLOAT32,
)
