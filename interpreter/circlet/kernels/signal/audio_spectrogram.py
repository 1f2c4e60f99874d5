"""AudioSpectrogram: [samples, channels] to [channels, windows, bins], under a Hann window."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from circlet.kernels.checks import require_rank, require_same_type
from circlet.kernels.element_types import FLOAT32
from circlet.kernels.option_map import OptionMap
from circlet.kernels.signal.fourier import Fourier
from circlet.native.routines.fft import Magnitude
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
    fourier, target = Fourier(recorder), op.output.array
    windows = sliding_window_view(op.inputs[0].array.T, size, axis=1)[:, ::stride]
    recorder.budget.check_temporary("the window", (length,), np.float64)
    hann = np.zeros(length)
    hann[:size] = np.hanning(size + 1)[:-1]  # the periodic one
    spectrum = fourier.of_reals(fourier.weighted(fourier.fitted(windows, (length,)), hann))
    rounded = fourier.weighted(spectrum, 1, recorder.scratch(spectrum.shape, np.float32))
    recorder.map(Magnitude(is_squared), target, [rounded.view(np.uint64)[..., 0]])


register(
    "AudioSpectrogram",
    configure_kernel_audio_spectrogram,
    execute_kernel_audio_spectrogram,
    types=FLOAT32,
)
