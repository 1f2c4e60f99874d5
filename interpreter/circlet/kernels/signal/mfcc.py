"""Mfcc: mel-frequency cepstral coefficients, from a spectrogram of squared magnitudes."""

import math

import numpy as np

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
from circlet.native.memory import ALIGNMENT
from circlet.native.routine import Call
from circlet.native.routines.mfcc import Cepstrum, MelPlaces
from circlet.runtime import Context, Node, Recorder, register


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
    context.budget.check_temporary("the cosines", (bands, coefficients), np.float64)
    op.prepared = float(low), float(high), bands, coefficients
    op.output.shape = (*source.shape[:2], coefficients)


def execute_kernel_mfcc(op: Node, recorder: Recorder) -> None:
    low, high, bands, coefficients = op.prepared
    power, rate = (tensor.array for tensor in op.inputs)
    rows, bins = math.prod(power.shape[:2]), power.shape[2]
    places = recorder.scratch((bins,), np.float64)
    record = MelPlaces.Record(rate, places, bins, bands, low, high)
    recorder.launch(Call(MelPlaces(), record, bins, 30 * bins), lambda: _fault(rate.item(), high))
    angles = np.outer(np.arange(bands) + 0.5, np.arange(coefficients)) * np.pi / bands
    cosines = np.append(np.sqrt(2 / bands) * np.cos(angles), np.zeros(ALIGNMENT // 8))
    energies = recorder.scratch((rows, bands + 2), np.float64)
    arrays = power, places, cosines, energies, op.output.array
    cost = rows * (20 * bins + bands * (30 + coefficients // 2))
    recorder.launch(
        Call(Cepstrum(), Cepstrum.Record(*arrays, bins, bands, coefficients), rows, cost)
    )


def _fault(rate: int, high: float) -> str:
    if rate < 1:
        return f"the sample rate is {rate}, expected at least 1"
    return f"upper_frequency_limit is {high}, above half the sample rate {rate}"


register("Mfcc", configure_kernel_mfcc, execute_kernel_mfcc, types=FLOAT32, inputs=2)
