"""The stages of tflite-micro's audio front end, other than its FFT, with its integers."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Integer, Routine
from circlet.native.routines.elementwise import Function
from circlet.native.routines.pieces import sweep_pieces

_LOG_BITS, _LOG_SEGMENT_BITS = 16, 7
_RATIO_BITS, _GAIN_OUTPUT_BITS = 12, 6


class Window(Function):
    """Of int16 samples and weights. Parameters: the int32 shift."""

    cost = 6

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        shift = parameters.of(np.int32)[0]

        def weigh(samples: Value, weights: Value) -> Value:
            products = samples.to(np.int32) * weights.to(np.int32)
            return code.clamp(products >> shift, -32768, 32767).to(np.int16)

        return weigh


class AutoScale(Routine):
    """Shifts int16 samples left until the largest fills 16 bits."""

    class Record(NamedTuple):
        source: Address
        length: Integer
        target: Address
        bits: Address  # int32

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        source, target, lanes = record.source.of(np.int16), record.target.of(np.int16), code.lanes
        peak = self._peak(code, source, record.length).to(np.int32)
        bits = code.select(peak > 0, 14 - _split_binary(peak, 1)[0], 0)
        record.bits.of(np.int32)[0] = bits

        def shift(start: Value, count: Value | None) -> None:
            samples = code.load(source + start, 2 * lanes, count)
            code.store(target + start, samples << bits.to(np.int16), count)

        code.sweep(record.length, 2 * lanes, shift)

    def _peak(self, code: Code, source: Pointer, length: Value) -> Value:
        """The largest magnitude as the device finds it: at -32768 its running maximum wraps."""
        lanes = 2 * code.lanes
        largest = code.variable(code.constant(0, np.uint16, lanes))

        def look(start: Value, count: Value | None) -> None:
            samples = code.load(source + start, lanes, count)
            largest.value = code.maximum(largest.value, code.maximum(samples, -samples).to("u2"))

        code.sweep(length, lanes, look)
        peak = code.variable(code.reduce(largest.value, code.maximum).to(np.int16))
        with code.when(peak.value < 0), code.loop(0, length) as place:
            sample, so_far = source[place].to(np.int32), peak.value.to(np.int32)
            latest = code.select(sample > so_far, sample, code.maximum(so_far, -sample))
            peak.value = latest.to(np.int16)
        return peak.value


class Energy(Function):
    """Of a bin whose two int16 parts are given as one int32, under a uint32 mask."""

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        zeros = code.constant(0, np.int32, code.lanes)
        return lambda parts, mask: code.dot_pairs(zeros, parts, parts).to(np.uint32) & mask


class FilterBank(Routine):
    """An item is a channel, which takes its own band by `unweights` and the next by `weights`."""

    class Record(NamedTuple):
        energies: Address  # uint32
        weights: Address  # int16
        unweights: Address
        bands: Address  # int64 [channels + 1, 3]: first bin, first weight, width
        target: Address  # uint64

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        rising = code.variable(code.constant(0))
        with code.loop(begin, end + 1) as number:
            band = record.bands.of(np.int64) + 3 * number
            energies, place, width = record.energies.of(np.uint32) + band[0], band[1], band[2]
            total, falling = code.variable(rising.value), code.variable(code.constant(0))
            with code.loop(0, width) as bin:
                energy = energies[bin].to(np.int64)
                total.value += energy * record.weights.of(np.int16)[place + bin].to(np.int64)
                falling.value += energy * record.unweights.of(np.int16)[place + bin].to(np.int64)
            with code.when(number > begin):
                record.target.of(np.int64)[number - 1] = total.value
            rising.value = falling.value


class SquareRoot(Routine):
    """From uint64 to uint32, shifted right. Fails unless the shift is from 0 to 31."""

    class Record(NamedTuple):
        source: Address
        bits: Address  # int32
        length: Integer
        target: Address

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        bits = record.bits.of(np.uint32)[0]
        with code.when(bits > 31):
            code.finish(1)

        def take(start: Value, count: Value | None) -> None:
            values = code.load(record.source.of(np.uint64) + start, code.lanes, count)
            code.store(record.target.of(np.uint32) + start, _root(code, values) >> bits, count)

        sweep_pieces(code, record.length, begin, end, take)


def _root(code: Code, value: Value) -> Value:
    """The nearest, except that it never outgrows half of a 32-bit or 64-bit word."""
    # The float's floor can be off only beside a whole root, and then the next step mends it.
    below = code.at_most(code.apply("sqrt", value.to(np.float64)), 2**32 - 2).to(np.uint32)
    wide = below.to(np.uint64)
    nearest = below + (wide * wide + wide < value).to(np.uint32)
    return code.select(value < 2**32, code.at_most(nearest, 2**16 - 1), nearest)


class SpectralSubtraction(Routine):
    """Updates a running estimate of each channel's noise, and takes it off. All are uint32."""

    is_clamped: bool  # the estimate never exceeds the signal

    class Record(NamedTuple):
        source: Address
        noise: Address
        target: Address
        noise_copy: Address
        length: Integer
        signal_weight: Integer
        noise_weight: Integer
        odd_signal_weight: Integer  # for every second channel
        odd_noise_weight: Integer
        least_share: Integer  # of the signal, that is always left
        weight_bits: Integer  # the fraction bits of those five
        noise_bits: Integer  # and those of the estimate

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        source, estimates, target, copy = (array.of(np.uint32) for array in record[:4])
        is_odd = code.vector([lane & 1 for lane in range(code.lanes)], np.int32).differs(0)
        signal_weights = code.select(is_odd, record.odd_signal_weight, record.signal_weight)
        noise_weights = code.select(is_odd, record.odd_noise_weight, record.noise_weight)
        weight_bits, noise_bits = record.weight_bits.to(np.uint64), record.noise_bits.to(np.uint32)

        def subtract(start: Value, count: Value | None) -> None:
            signal, noise = (code.load(x + start, code.lanes, count) for x in (source, estimates))
            scaled = signal << noise_bits
            mixed = _wide_product(scaled, signal_weights) + _wide_product(noise, noise_weights)
            noise = (mixed >> weight_bits).to(np.uint32)
            removed = code.minimum(noise, scaled)
            least = (_wide_product(signal, record.least_share) >> weight_bits).to(np.uint32)
            code.store(target + start, code.maximum((scaled - removed) >> noise_bits, least), count)
            for array in (estimates, copy):
                code.store(array + start, removed if self.is_clamped else noise, count)

        sweep_pieces(code, record.length, begin, end, subtract)


def _wide_product(left: Value, right: Value) -> Value:
    return left.to(np.uint64) * right.to(np.uint32).to(np.uint64)


class GainControl(Function):
    """Of a uint32 signal, its noise, and a shift. Parameters: the int16 table of gains.

    It has the gains of 0 and 1, then a parabola in every four places, for each octave.
    """

    cost = 150

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        def control(signal: Value, noise: Value, shift: Value) -> Value:
            product = _wide_product(signal, _gain(code, parameters.of(np.int16), noise))
            ratio = (product >> shift.to(np.uint64)).to(np.uint32)
            # ratio**2 / 4 below 2, and ratio - 1 from there on
            square = ratio * ratio >> (2 + 2 * _RATIO_BITS - _GAIN_OUTPUT_BITS)
            line = (ratio >> (_RATIO_BITS - _GAIN_OUTPUT_BITS)) - (1 << _GAIN_OUTPUT_BITS)
            return code.select(ratio < 2 << _RATIO_BITS, square, line)

        return control


def _gain(code: Code, table: Pointer, noise: Value) -> Value:
    octave, fraction = _split_binary(code.at_least(noise, 2), 10)
    constant, linear, square = (code.gather(table + k, 4 * octave - 2).to("i4") for k in range(3))
    rise = ((square * fraction >> 5) + (linear << 5)) * fraction
    parabola = (constant + ((rise + 2**14) >> 15)).to(np.int16)
    return code.select(noise < 2, code.select(noise < 1, table[0], table[1]), parabola)


class Logarithm(Function):
    """A scaled natural logarithm, from uint32 to int16, worked out with 16 fraction bits."""

    cost = 100

    @staticmethod
    def parameters(shift: int, scale: int) -> np.ndarray:
        """After those two, by how much log2 exceeds its chord at each knot."""
        knots = np.linspace(0, 1, 2**_LOG_SEGMENT_BITS + 1)
        return np.array([shift, scale, *np.rint((np.log2(1 + knots) - knots) * 2**_LOG_BITS)], "i4")

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        shift, scale = parameters.of(np.uint32)[0], parameters.of(np.uint32)[1]
        bulges, rest_bits = parameters.of(np.int32) + 2, _LOG_BITS - _LOG_SEGMENT_BITS
        half, ln_2 = 1 << _LOG_BITS - 1, round(math.log(2) * 2**_LOG_BITS)

        def logarithm(value: Value) -> Value:
            octave, fraction = _split_binary(code.at_least(value << shift, 1), _LOG_BITS)
            low, high = (code.gather(bulges + k, fraction >> rest_bits) for k in (0, 1))
            # The device divides by the whole range, not by a segment's, and so hardly interpolates.
            slope = (high - low) * (fraction & (2**rest_bits - 1)) >> _LOG_BITS
            binary = (fraction + low + slope).to(np.uint32)
            natural = octave.to(np.uint32) * ln_2 + ((binary * ln_2 + half) >> _LOG_BITS)
            return code.at_most((natural * scale + half) >> _LOG_BITS, 32767).to(np.int16)

        return logarithm


def _split_binary(value: Value, bits: int) -> tuple[Value, Value]:
    """Of a 32-bit integer above 0: where its highest bit is, and so many bits after that one."""
    pattern = value.to(np.float64).view(np.int64)
    return (pattern >> 52).to(np.int32) - 1023, (pattern >> 52 - bits).to(np.int32) & (2**bits - 1)
