"""The attribute `epilogue` of a layer."""

from collections.abc import Sequence
from typing import NamedTuple

from circlet.model import Shape
from circlet.native.routines.elementwise import Formula
from circlet.runtime import Tensor


class Followers(NamedTuple):
    """The element-wise operators that a layer applies to its result."""

    names: str
    formula: Formula  # of the layer's own result, then of the tensors below
    shape: Shape  # of the layer's own result
    residual: Sequence[Tensor]  # one at most, of the result's size
    by_channel: Sequence[Tensor]  # fixed, with a value for each channel

    def __str__(self) -> str:
        return self.names
