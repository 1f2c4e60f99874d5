"""Mfcc: mel-frequency cepstral coefficients, from a spectrogram of squared magnitudes."""

import math
from functools import lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike

from circlet.budget import Budget
from circlet.errors import DeclarationError
from circlet.kernels.checks import (
    require,
    require_one_value,
    require_rank,
    require_same_type,
    require_type,
)
from circlet.kernels.element_types import FLOAT32
from circlet.kernels.option_map import OptionMap
from circlet.runtime import Context, Node, Recorder, register

_LEAST_ENERGY = 1e-12


def configure_kernel_mfcc(op: Node, context: Context) -> None:
    source, rate = op.inputs
    require_same_type(source, op.output)
    require_rank(source, 3)
    require_type(rate, ("int32",))
    require_one_value(rate)
    require(source.shape[2] >= 2, f"{source} has {source.shape[2]} bins, expected at least 2")
    options = OptionMap(op.operator)
    # LiteRT reads whole hertz.
    low, high = (np.trunc(options.real(f"{end}_frequency_limit")) for end in ("lower", "upper"))
    if not 0 <= low < high < math.inf:
        raise DeclarationError(f"the frequency limits are {low} and {high}, expected a range")
    bands = options.integer("filterbank_channel_count", 1)
    coefficients = options.integer("dct_coefficient_count", 1, bands)
    longest = max(source.shape[2], coefficients, math.prod(source.shape[:2]))
    context.budget.check_temporary("the filter bank", (longest, bands + 2), np.float64)
    op.prepared = float(low), float(high), bands, coefficients
    op.output.shape = (*source.shape[:2], coefficients)


def execute_kernel_mfcc(op: Node, recorder: Recorder) -> None:
    low, high, bands, coefficients = op.prepared
    filters_at = lru_cache(1)(
        partial(_mel_filters, recorder.budget, op.inputs[0].shape[2], low, high, bands)
    )
    angles = np.outer(np.arange(bands) + 0.5, np.arange(coefficients)) * np.pi / bands
    cosines = recorder.budget.hold(np.sqrt(2 / bands) * np.cos(angles))

    def cepstrum(power: np.ndarray, rate: np.ndarray) -> np.ndarray:
        recorder.budget.spend((power.size + op.output.size) * bands)
        used, filters = filters_at(rate.item())
        energies = np.sqrt(power[..., used], dtype=np.float64) @ filters
        return np.log(np.maximum(energies, _LEAST_ENERGY)) @ cosines

    recorder.compute(op, cepstrum)


def _mel_filters(
    budget: Budget, bins: int, low: float, high: float, bands: int, rate: int
) -> tuple[slice, np.ndarray]:
    """The bins in use, and their weights under triangles that are evenly spaced in mels."""
    require(rate > 0, f"the sample rate is {rate}, expected at least 1")
    spacing = 0.5 * rate / (bins - 1)
    first, last = int(1.5 + low / spacing), int(high / spacing)
    require(last < bins, f"upper_frequency_limit is {high}, above half the sample rate {rate}")
    mels = _mel(np.arange(first, last + 1) * spacing)
    places = (mels - _mel(low)) / (_mel(high) - _mel(low)) * (bands + 1)
    weights = np.maximum(1 - np.abs(places[:, None] - np.arange(1, bands + 1)), 0)
    return slice(first, last + 1), budget.hold(weights)


def _mel(hertz: ArrayLike) -> np.ndarray:
    return 1127 * np.log1p(np.divide(hertz, 700))


register("Mfcc", configure_kernel_mfcc, execute_kernel_mfcc, types=FLOAT32, inputs=2)
