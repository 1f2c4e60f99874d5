"""Mel-frequency cepstral coefficients, worked out in float64."""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Integer, Real, Routine

_LEAST_ENERGY = 1e-12


class MelPlaces(Routine):
    """Where each bin lies among triangles that are evenly spaced in mels, with peaks at 1, 2, ...

    An item is a bin; one outside the limits gets -1. Fails unless the sample rate is above 0
    and reaches the upper limit.
    """

    class Record(NamedTuple):
        rate: Address  # int32
        places: Address
        bins: Integer
        bands: Integer
        low: Real  # in hertz
        high: Real

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        rate, bins = record.rate.of(np.int32)[0], record.bins.to(np.float64)
        spacing = 0.5 * rate.to(np.float64) / (bins - 1)
        with code.when((rate <= 0) | (record.high / spacing >= bins)):
            code.finish(1)
        first = (1.5 + record.low / spacing).to(np.int64)
        last = (record.high / spacing).to(np.int64)
        lowest, places = _mel(code, record.low), record.places.of(np.float64)
        density = (record.bands + 1).to(np.float64) / (_mel(code, record.high) - lowest)
        with code.loop(begin, end) as bin:
            places[bin] = code.constant(-1, np.float64)
            with code.when((bin >= first) & (bin <= last)):
                places[bin] = (_mel(code, bin.to(np.float64) * spacing) - lowest) * density


def _mel(code: Code, hertz: Value) -> Value:
    """Without the scale's constant factor, which cancels."""
    return code.apply("log", 1 + hertz / 700)


class Cepstrum(Routine):
    """An item is one spectrum of squared magnitudes."""

    class Record(NamedTuple):
        source: Address  # float32 [rows, bins]
        places: Address  # from MelPlaces
        cosines: Address  # [bands, coefficients], and then a vector to spare
        energies: Address  # scratch [rows, bands + 2], with one to spare at each end
        target: Address  # float32 [rows, coefficients]
        bins: Integer
        bands: Integer
        coefficients: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        with code.loop(begin, end) as row:
            energies = record.energies.of(np.float64) + row * (record.bands + 2)
            self._filter(code, record, record.source.of(np.float32) + row * record.bins, energies)
            with code.loop(1, record.bands + 1) as band:
                energies[band] = code.apply("log", code.at_least(energies[band], _LEAST_ENERGY))
            target = record.target.of(np.float32) + row * record.coefficients
            self._transform(code, record, energies + 1, target)

    def _filter(self, code: Code, record: Record, power: Pointer, energies: Pointer) -> None:
        places = record.places.of(np.float64)
        with code.loop(0, record.bands + 2) as band:
            energies[band] = code.constant(0, np.float64)
        with code.loop(0, record.bins) as bin, code.when(places[bin] >= 0):
            magnitude, place = code.apply("sqrt", power[bin].to(np.float64)), places[bin]
            below = code.at_most(place.to(np.int64), record.bands)
            share = magnitude * (place - below.to(np.float64))
            energies[below] += magnitude - share
            energies[below + 1] += share

    def _transform(self, code: Code, record: Record, logs: Pointer, target: Pointer) -> None:
        lanes = code.lanes // 2

        def add_up(start: Value, count: Value | None) -> None:
            total = code.variable(code.constant(0, np.float64, lanes))
            with code.loop(0, record.bands) as band:
                cosines = record.cosines.of(np.float64) + (band * record.coefficients + start)
                total.value += cosines.load(lanes) * logs[band]
            code.store(target + start, total.value.to(np.float32), count)

        code.sweep(record.coefficients, lanes, add_up)
