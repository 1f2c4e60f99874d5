"""A weighted sum, described apart from the operator that asks for it."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from circlet.native.routines.epilogue import Epilogue, pack_constants
from circlet.runtime import Tensor


class Coding(NamedTuple):
    """How integer weights stand for real ones, where they multiply rows of floats."""

    bits: int
    scales: np.ndarray  # for each output channel: one, or one for each block of its weights
    # How each run quantises the rows, as in QuantizeRows. None: they are multiplied as floats.
    grid: str | None
    zero_points: np.ndarray = np.zeros(1, np.int64)  # like the scales; read only without a grid
    packed: np.ndarray | None = None  # the file's bytes, if they are in the order of the values


def row_grid(is_asymmetric: bool) -> str:
    return "asymmetric" if is_asymmetric else "symmetric"


class Weights(NamedTuple):
    """Values are read late: when they are packed, and in each run if `tensors` are not constant."""

    shape: tuple[int, int, int, int]  # output channels, height, width, input channels of a group
    dtype: np.dtype
    values: Callable[[], np.ndarray]
    bias: Callable[[], np.ndarray] | None
    tensors: tuple[Tensor | None, ...]  # all that the two functions read
    zero_points: np.ndarray = np.zeros(1, np.int64)  # one, or one for each output channel
    key: Hashable = None  # tells apart the several Weights of one operator
    # For values that change in each run, with a fixed bias and one zero point: a view of them in
    # the order of `values`, in any shape and with any strides. It lets them be packed natively.
    view: Callable[[], np.ndarray] | None = None
    coding: Coding | None = None

    def centred(self, dtype: str) -> np.ndarray:
        """The values less their zero points."""
        values = self.values().astype(dtype, copy=False)
        if self.zero_points.any():
            return values - self.zero_points.astype(dtype).reshape(-1, 1, 1, 1)
        return values

    def folded_bias(self, zero_point: int) -> np.ndarray:
        """The bias, less what the source's zero point adds to each channel's sum."""
        bias = np.zeros(self.shape[0], np.int64) if self.bias is None else self.bias()
        if zero_point == 0:
            return bias
        totals = self.values().sum((1, 2, 3), dtype=np.int64)
        return bias - zero_point * (totals - self.zero_points * np.prod(self.shape[1:]))


class Scaling(NamedTuple):
    """How sums become results. The fields are those of `routines/epilogue.py`."""

    epilogue: Epilogue
    limits: np.ndarray
    factors: tuple[np.ndarray, ...] = ()
    source_zero_point: int = 0
    residual: Tensor | None = None  # shaped like the target, for the epilogue's function

    def constants(self, channels: np.ndarray, bias: np.ndarray) -> np.ndarray:
        return pack_constants(self.epilogue, channels, bias, self.factors)

    @property
    def needs_64_bits(self) -> bool:
        """Other sums wrap in 32 bits, as on the device."""
        return self.epilogue.rule == "wide" or self.epilogue.dtype == "int64"


class Hybrid(NamedTuple):
    """What takes the place of a Scaling."""

    scales: np.ndarray  # of the weights: one, or one for each output channel
    activation: str
    is_asymmetric: bool
