"""Fourier transforms along the last axis, as the steps of an operator.

Complex arrays have a last axis of two parts. Integers are divided by the length on the way,
in both directions, as KISS FFT does. Floats of any length are transformed in float64, like
LiteRT's, so that a loud tone leaves the weak bins accurate.
"""

from typing import NamedTuple

import numpy as np

from circlet.native.routines import fft
from circlet.runtime import Recorder


def radices(length: int) -> list[int] | None:
    """The stages of a complex transform, from the first to the last; None if there are none."""
    found = []
    for radix in fft.RADICES:
        while length % radix == 0:
            found.append(radix)
            length //= radix
    return found[::-1] if length == 1 else None


class Fourier(NamedTuple):
    """Its tables belong to the plan: data may choose ever new lengths."""

    recorder: Recorder

    def fitted(self, source: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """Contiguous, with its last axes cropped or padded with zeros to `shape`."""
        shape = (*source.shape[: -len(shape)], *shape)
        source = source[tuple(map(slice, shape))]
        if source.shape == shape and source.flags.c_contiguous:
            return source
        result = self.recorder.scratch(shape, source.dtype)
        if source.shape != shape:
            self.recorder.copy(result, np.zeros((), source.dtype))
        self.recorder.copy(result[tuple(map(slice, source.shape))], source)
        return result

    def weighted(
        self, source: np.ndarray, weights: np.ndarray | float = 1, target: np.ndarray | None = None
    ) -> np.ndarray:
        """In float64, unless there is a target."""
        target = self.recorder.scratch(source.shape, np.float64) if target is None else target
        operands = [source, np.asarray(weights, np.float64)]
        self.recorder.map(fft.Weighted(target.dtype.name), target, operands)
        return target

    def of_reals(self, samples: np.ndarray, target: np.ndarray | None = None) -> np.ndarray:
        """The bins up to the middle one. Only integers have a target."""
        *outer, length = samples.shape
        half = length // 2
        if length % 2 or half < 2:
            whole = self.of_complex(self.fitted(samples[..., None], (2,)))
            return self.fitted(whole, (half + 1, 2))
        if target is None:
            target = self.recorder.scratch((*outer, half + 1, 2), samples.dtype)
        self._untangle(self.of_complex(samples.reshape(-1, half, 2)), target, is_inverse=False)
        return target

    def to_reals(self, bins: np.ndarray, target: np.ndarray) -> None:
        """The inverse of `of_reals`, from as many bins as it gives, in the target's type."""
        length = target.shape[-1]
        half, is_float = length // 2, target.dtype.kind == "f"
        if length % 2 or half < 2:
            self._to_reals_directly(bins, target)
            return
        bins = self.weighted(bins) if is_float else bins
        packed = self.recorder.scratch((target.size // length, half, 2), bins.dtype)
        self._untangle(packed, bins, is_inverse=True)
        samples = self.of_complex(packed, is_inverse=True).reshape(target.shape)
        if is_float:
            self.weighted(samples, 1 / length, target)
        else:
            self.recorder.copy(target, samples)

    def of_complex(self, source: np.ndarray, is_inverse: bool = False) -> np.ndarray:
        length = spacing = source.shape[-2]
        if (stages := radices(length)) is None:
            return self._by_convolution(source, is_inverse)
        rows = source.reshape(-1, length, 2)
        buffers = [self.recorder.scratch(rows.shape, rows.dtype) for _ in stages[:2]]
        for number, radix in enumerate(stages):
            spacing //= radix
            self.recorder.budget.check_temporary("working memory", (length, 2), np.float64)
            tables = fft.butterfly_tables(length, radix, spacing, rows.dtype, is_inverse)
            target = buffers[number % 2]
            self.recorder.launch(fft.butterflies_call(target, rows, tables, spacing, is_inverse))
            rows = target
        return rows.reshape(source.shape)

    def _untangle(self, packed: np.ndarray, spectrum: np.ndarray, is_inverse: bool) -> None:
        table = fft.untangling_table(packed.shape[1], packed.dtype, is_inverse)
        self.recorder.launch(fft.untangle_call(packed, spectrum, table, is_inverse))

    def _to_reals_directly(self, bins: np.ndarray, target: np.ndarray) -> None:
        """A bin counts twice if it also stands for its mirror image; otherwise it is real."""
        length = target.shape[-1]
        weights = np.full(bins.shape[-2:], 2 / length)
        weights[[0, 0 if length % 2 else -1]] = 1 / length, 0
        whole = self.of_complex(self.fitted(self.weighted(bins, weights), (length, 2)), True)
        self.weighted(self.fitted(whole, (1,)).reshape(target.shape), 1, target)

    def _by_convolution(self, source: np.ndarray, is_inverse: bool) -> np.ndarray:
        """Bluestein's method, for a length with a larger prime factor."""
        length = source.shape[-2]
        padded = 1 << (2 * length - 2).bit_length()
        self.recorder.budget.check_temporary("working memory", (padded, 2), np.float64)
        chirp, response = _chirp(length, padded, is_inverse)
        spectrum = self.of_complex(self.fitted(self._product(source, chirp), (padded, 2)))
        convolved = self.of_complex(self._product(spectrum, response), is_inverse=True)
        return self._product(self.fitted(convolved, (length, 2)), chirp)

    def _product(self, source: np.ndarray, factors: np.ndarray) -> np.ndarray:
        target = self.recorder.scratch(source.shape, source.dtype)
        self.recorder.map(fft.ComplexProduct(), target, [source, parts_of(factors)])
        return target


def _chirp(length: int, padded: int, is_inverse: bool) -> tuple[np.ndarray, np.ndarray]:
    """The chirp, and the frequency response of the filter that it implies."""
    half_turns = np.arange(length) ** 2 % (2 * length) / length
    chirp = np.exp((1j if is_inverse else -1j) * np.pi * half_turns)
    taps = np.concatenate([chirp, np.zeros(padded - 2 * length + 1), chirp[:0:-1]])
    return chirp, np.fft.fft(taps.conj()) / padded


def parts_of(numbers: np.ndarray) -> np.ndarray:
    """A view of a complex array as real numbers."""
    return numbers[..., None].view(numbers.real.dtype)
