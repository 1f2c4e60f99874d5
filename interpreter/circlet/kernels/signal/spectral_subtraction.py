"""SignalFilterBankSpectralSubtraction: takes a running estimate of the noise off each channel."""

from typing import NamedTuple

import numpy as np

from circlet.kernels.carried import carried
from circlet.kernels.checks import require_same_type, require_shape
from circlet.kernels.option_map import OptionMap
from circlet.runtime import Context, Node, Recorder, register


class _Settings(NamedTuple):
    signal_weights: list[int]  # for the even channels and the odd ones
    noise_weights: list[int]
    least_share: int  # of the signal, that is always left
    weight_bits: int  # the fraction bits of those three
    noise_bits: int  # and those of the estimate
    is_clamped: bool


def configure_kernel_spectral_subtraction(op: Node, context: Context) -> None:
    (source,) = op.inputs
    require_same_type(source, *op.outputs)
    options, prefixes = OptionMap(op.operator), ("", "alternate_")
    require_shape(source, (options.integer("num_channels", 1),))
    op.prepared = _Settings(
        [options.integer(f"{prefix}smoothing") for prefix in prefixes],
        [options.integer(f"{prefix}one_minus_smoothing") for prefix in prefixes],
        options.integer("min_signal_remaining"),
        options.integer("spectral_subtraction_bits", 0, 63),
        options.integer("smoothing_bits", 0, 31),
        options.flag("clamping"),
    )
    for output in op.outputs:
        output.shape = source.shape


def execute_kernel_spectral_subtraction(op: Node, recorder: Recorder) -> None:
    settings: _Settings = op.prepared
    noise = carried(op, recorder, "noise estimate", op.output.shape, np.uint32)
    signal_weights = np.resize(np.array(settings.signal_weights, np.uint64), noise.shape)
    noise_weights = np.resize(np.array(settings.noise_weights, np.uint64), noise.shape)

    def subtract(signal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scaled = signal << settings.noise_bits
        noise[...] = (scaled * signal_weights + noise * noise_weights) >> settings.weight_bits
        removed = np.minimum(noise, scaled)
        if settings.is_clamped:
            noise[...] = removed
        least = (signal * np.uint64(settings.least_share)) >> settings.weight_bits
        return np.maximum((scaled - removed) >> settings.noise_bits, least.astype(np.uint32)), noise

    recorder.compute(op, subtract)


register(
    "SignalFilterBankSpectralSubtraction",
    configure_kernel_spectral_subtraction,
    execute_kernel_spectral_subtraction,
    types=["uint32"],
    outputs=2,
    is_pure=False,
)
