"""Real FFTs of int16 and int32, rounding as the fixed-point KISS FFT in tflite-micro does.

A complex array has its real and imaginary parts along the first axis, and keeps the samples' type
so that sums wrap. Each stage divides by its radix, and is done for all its butterflies at once.
"""

import numpy as np

from circlet.budget import Budget
from circlet.errors import UnsupportedError


def radices(length: int) -> list[int]:
    """The stages of a real transform, from the last to the first."""
    found, rest = [], length // 2
    for radix in (4, 2, 3, 5):
        while rest % radix == 0:
            found.append(radix)
            rest //= radix
    if rest > 1 or not found:
        raise UnsupportedError(
            f"fft_length is {length}; for integers, half of it must be a product of 2, 3 and 5"
        )
    return found


class FixedFft:
    """Takes and gives rows, with real and imaginary parts interleaved in a spectrum."""

    def __init__(self, budget: Budget, length: int, dtype: np.dtype, is_inverse: bool) -> None:
        self._dtype, self._one, self._is_inverse = dtype, int(np.iinfo(dtype).max), is_inverse
        self._half = half = length // 2
        circle = self._phasors(2 * np.pi * np.arange(half) / half)
        self._untangling = self._phasors(np.pi * (np.arange(1, half // 2 + 1) / half + 0.5))
        self._stages, stride = [], 1
        for radix in radices(length):
            turns = np.outer(np.arange(1, radix), np.arange(half // stride // radix) * stride)
            roots = circle[:, :: half // radix].T.tolist()
            self._stages.append((radix, budget.hold(circle[:, turns]), roots))
            stride *= radix

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        pairs = np.moveaxis(rows.reshape(len(rows), -1, 2), 2, 0)
        if self._is_inverse:
            result = self._transform(self._tangle(pairs))
        else:
            result = self._untangle(self._transform(pairs))
        return np.moveaxis(result, 0, 2).reshape(len(rows), -1)

    def _untangle(self, packed: np.ndarray) -> np.ndarray:
        """From the transform of (even samples + i * odd samples) to that of the real signal."""
        spectrum = np.zeros((*packed.shape[:2], self._half + 1), self._dtype)
        real, imaginary = self._divide(packed[..., 0], 2)
        spectrum[0, :, 0], spectrum[0, :, -1] = real + imaginary, real - imaginary
        even, odd = (part.astype(np.int32) for part in self._mirror_sums(packed))
        self._place_halves(spectrum, (even + odd) >> 1, _conjugate(even - odd) >> 1)
        return spectrum

    def _tangle(self, spectrum: np.ndarray) -> np.ndarray:
        packed = np.empty((*spectrum.shape[:2], self._half), self._dtype)
        first, last = spectrum[0, :, 0], spectrum[0, :, -1]
        packed[..., 0] = self._divide(np.array([first + last, first - last]), 2)
        even, odd = self._mirror_sums(spectrum)
        self._place_halves(packed, even + odd, _conjugate(even - odd))
        return packed

    def _mirror_sums(self, bins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lower = np.arange(1, self._half // 2 + 1)
        near = self._divide(bins[..., lower], 2)
        far = self._divide(_conjugate(bins[..., self._half - lower]), 2)
        return near + far, self._multiply(near - far, self._untangling)

    def _place_halves(self, bins: np.ndarray, near: np.ndarray, far: np.ndarray) -> None:
        lower = np.arange(1, self._half // 2 + 1)
        bins[..., lower] = near
        bins[..., self._half - lower] = far  # second, since the middle bin is in both

    def _transform(self, values: np.ndarray, depth: int = 0) -> np.ndarray:
        """The complex transform along the last axis, by decimation in time."""
        if depth == len(self._stages):
            return values
        radix, twiddles, roots = self._stages[depth]
        decimated = values.reshape(2, -1, values.shape[-1] // radix, radix).swapaxes(2, 3)
        parts = self._divide(self._transform(decimated, depth + 1), radix)
        turned = np.moveaxis(self._multiply(parts[:, :, 1:], twiddles), 2, 0)
        butterfly = {2: self._join_2, 3: self._join_3, 4: self._join_4, 5: self._join_5}[radix]
        joined = butterfly(parts[:, :, 0], turned, roots)
        return np.concatenate(joined, axis=-1).reshape(values.shape)

    def _join_2(self, first: np.ndarray, others: np.ndarray, roots: list) -> list[np.ndarray]:
        return [first + others[0], first - others[0]]

    def _join_4(self, first: np.ndarray, others: np.ndarray, roots: list) -> list[np.ndarray]:
        even, odd = first + others[1], others[0] + others[2]
        real, skew = first - others[1], _times_minus_i(others[0] - others[2])
        skew = -skew if self._is_inverse else skew
        return [even + odd, real + skew, even - odd, real - skew]

    def _join_3(self, first: np.ndarray, others: np.ndarray, roots: list) -> list[np.ndarray]:
        total, sine = others[0] + others[1], roots[1][1]
        real, skew = first - (total >> 1), _times_minus_i(self._scale(others[0] - others[1], sine))
        return [first + total, real - skew, real + skew]

    def _join_5(self, first: np.ndarray, others: np.ndarray, roots: list) -> list[np.ndarray]:
        (cosine_1, sine_1), (cosine_2, sine_2), scale = roots[1], roots[2], self._scale
        outer_sum, inner_sum = others[:2] + others[:1:-1]
        outer_gap, inner_gap = others[:2] - others[:1:-1]
        real_1 = first + scale(outer_sum, cosine_1) + scale(inner_sum, cosine_2)
        real_2 = first + scale(outer_sum, cosine_2) + scale(inner_sum, cosine_1)
        skew_1 = _times_minus_i(scale(outer_gap, sine_1) + scale(inner_gap, sine_2))
        skew_2 = _times_minus_i(scale(outer_gap, sine_2) - scale(inner_gap, sine_1))
        total = first + outer_sum + inner_sum
        return [total, real_1 - skew_1, real_2 - skew_2, real_2 + skew_2, real_1 + skew_1]

    def _phasors(self, angles: np.ndarray) -> np.ndarray:
        angles = angles if self._is_inverse else -angles
        parts = np.array([np.cos(angles), np.sin(angles)])
        return np.floor(0.5 + self._one * parts).astype(np.int64)

    def _multiply(self, values: np.ndarray, phasors: np.ndarray) -> np.ndarray:
        (real, imaginary), (cosine, sine) = values, phasors
        products = [real * cosine - imaginary * sine, real * sine + imaginary * cosine]
        return self._round(np.array(products))

    def _divide(self, values: np.ndarray, divisor: int) -> np.ndarray:
        return self._scale(values, self._one // divisor)

    def _scale(self, values: np.ndarray, factor: int) -> np.ndarray:
        return self._round(values * np.int64(factor))

    def _round(self, products: np.ndarray) -> np.ndarray:
        bits = self._one.bit_length()
        return ((products + (1 << bits - 1)) >> bits).astype(self._dtype)


def _conjugate(values: np.ndarray) -> np.ndarray:
    return np.array([values[0], -values[1]])


def _times_minus_i(values: np.ndarray) -> np.ndarray:
    return np.array([values[1], -values[0]])
