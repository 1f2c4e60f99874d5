"""A tensor in one plan: the file's declaration, with an actual shape and a place in memory."""

import math
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from circlet.budget import check_array, hold
from circlet.errors import DeclarationError, ModelError
from circlet.model import Quantization, Shape, TensorSpec


class Tensor:
    def __init__(self, spec: TensorSpec) -> None:
        self.spec = spec
        self.type = spec.type
        self.dtype = spec.dtype
        self.is_dynamic = False  # its shape is known only once its operator has run
        self._shape: Shape | None = None
        self._array: np.ndarray | None = None
        self._read: Callable[[], np.ndarray] | None = None

    def __str__(self) -> str:
        return f"tensor {self.spec.index} {self.spec.name!r}"

    @property
    def shape(self) -> Shape:
        """Configure sets it for each output. The declared one, which may be stale, is in `spec`."""
        if self._shape is None:
            raise ModelError(f"{self} was given no shape")
        return self._shape

    @shape.setter
    def shape(self, shape: Iterable[int]) -> None:
        lengths = tuple(map(int, shape))
        if min(lengths, default=0) < 0:
            raise ModelError(f"{self} would have the negative shape {list(lengths)}")
        check_array(self, lengths, self.dtype)
        self._shape = lengths

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_quantized(self) -> bool:
        return self.spec.quantization is not None

    @property
    def quantization(self) -> Quantization:
        if self.spec.quantization is None:
            raise DeclarationError(f"{self} is {self.type} but has no scale and zero point")
        return self.spec.quantization

    @property
    def scale(self) -> float:
        return self._per_tensor().scale

    @property
    def zero_point(self) -> int:
        return self._per_tensor().zero_point

    def _per_tensor(self) -> Quantization:
        if not self.quantization.is_per_tensor:
            raise DeclarationError(
                f"{self} has {self.quantization.scales.size} scales, expected one"
            )
        return self.quantization

    @property
    def is_constant(self) -> bool:
        return self._read is not None

    @property
    def array(self) -> np.ndarray:
        """Its contiguous memory: always there for a constant, and from execute on for others."""
        if self._array is None:
            if self._read is None:
                raise RuntimeError(f"{self} has no memory yet; configure uses graph.value_of")
            self._array = hold(np.asarray(self._read(), order="C"))
        return self._array

    def release(self) -> None:
        """Let go of a constant's values, which may have been made only to be packed."""
        if self.is_constant:
            self._array = None

    def place(self, array: np.ndarray) -> None:
        self._shape, self._array = array.shape, array

    def make_constant(self, value: np.ndarray) -> None:
        """For an output that configure can already work out, such as SHAPE's."""
        # No closure over `self`: a cycle would keep the values until the next garbage collection.
        self.make_lazy_constant(value.shape, partial(value.astype, self.dtype, copy=False))

    def make_lazy_constant(self, shape: Shape, read: Callable[[], np.ndarray]) -> None:
        self.shape, self._read, self._array = shape, read, None
