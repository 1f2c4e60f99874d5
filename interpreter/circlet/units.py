"""Whether real values are in the units of a quantised input, or would mostly be lost in it."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from circlet.errors import InputError
from circlet.model import Quantization, TensorSpec
from circlet.model.element_types import integer_range

MANY_VALUES = 64  # in fewer, a sample that is all outliers may be chance
_FEW_OUTLIERS = 8


@dataclass
class Fit:
    """How some real values lie in an input's range. The counts of several parts add up."""

    name: str
    ends: tuple[float, float]
    values: int = 0
    nonzero: int = 0
    clamped: int = 0  # by more than a step
    far: int = 0  # by more than half the range's width
    least: float = np.inf
    most: float = -np.inf

    @classmethod
    def of(cls, real: np.ndarray, spec: TensorSpec) -> "Fit":
        scales, zero_points = cast(Quantization, spec.quantization).broadcast(real.shape)
        scales = scales.astype(np.float64)  # the largest would overflow
        low, high = (scales * (float(end) - zero_points) for end in integer_range(spec.type))
        fit = cls(spec.name, (float(low.min()), float(high.max())), real.size)
        if not real.size:
            return fit
        fit.least, fit.most = float(real.min()), float(real.max())
        fit.nonzero = int(np.count_nonzero(real))
        if fit.least < low.max() or fit.most > high.min():
            fit.clamped, fit.far = (
                int(np.count_nonzero((real < low - margin) | (real > high + margin)))
                for margin in (1.5 * scales, (high - low) / 2)
            )
        return fit

    @property
    def takes_pixels(self) -> bool:
        """Whether the input's steps are whole levels of brightness."""
        low, high = self.ends
        return abs(high - low - 255) < 3 and min(abs(low), abs(low + 128)) < 2

    @property
    def is_faint(self) -> bool:
        """All within a step of zero."""
        return self.takes_pixels and -1 <= self.least < self.most <= 1

    def may_refuse(self, least: np.ndarray, most: np.ndarray) -> np.ndarray:
        """For each sample with these extremes: false if `check_units` is sure to pass it."""
        low, high = self.ends
        is_near = (least >= low - 0.49 * (high - low)) & (most <= high + 0.49 * (high - low))
        return ~is_near | (self.takes_pixels & (least >= -1) & (most <= 1))

    def merge(self, other: "Fit") -> None:
        self.values += other.values
        self.nonzero += other.nonzero
        self.clamped += other.clamped
        self.far += other.far
        self.least, self.most = min(self.least, other.least), max(self.most, other.most)

    def check(self) -> None:
        """Zero is zero in any unit, so a black background does not count in the values' favour."""
        is_most_of_the_rest = self.far > max(self.nonzero / 2, self.values / 20, _FEW_OUTLIERS)
        if self.far > self.values / 2 or is_most_of_the_rest:
            raise self.error(f"{self.far:,} of the {self.values:,} given lie far outside")

    def error(self, fault: str) -> InputError:
        return InputError(
            f"input {self.name!r} takes real values from {self.ends[0]:.4g} to {self.ends[1]:.4g}, "
            f"but {fault}: they run from {self.least:.4g} to {self.most:.4g}. "
            "Scale them to that range or, if they are stored values, use run() or --raw"
        )


def check_units(real: np.ndarray, spec: TensorSpec) -> Fit:
    """Of one input of one run."""
    fit = Fit.of(real, spec)
    fit.check()
    is_picture = real.ndim == 4 and real.size >= MANY_VALUES
    if is_picture and fit.is_faint and 2 * np.count_nonzero(real % 1) > fit.nonzero:
        raise fit.error("those given look like pixels scaled to 1, and would be rounded away")
    return fit
