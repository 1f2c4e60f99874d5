"""A value in a graph: the file's declaration, with an actual shape and a place in memory."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from circlet.budget import Budget
from circlet.errors import DeclarationError, ModelError
from circlet.model import Quantization, Shape, TensorSpec


class View(NamedTuple):
    """A tensor's bytes are those of `base`, from `offset` on."""

    base: Tensor
    offset: int = 0


class Tensor:
    """Its graph knows who writes and reads it, so that no reference leads back from here."""

    is_dynamic = False  # its shape is certain only once its operator has run
    is_constant = False
    is_state = False  # a variable tensor, whose memory outlasts the run
    view: View | None = None
    # For a constant that is the same in every plan, unlike one made from shapes: names its values.
    identity: Hashable = None
    _shape: Shape | None = None
    _array: np.ndarray | None = None
    _read: Callable[[], np.ndarray] | None = None

    def __init__(
        self, spec: TensorSpec, budget: Budget, places: tuple[tuple[int, int], ...] = ()
    ) -> None:
        self.spec = spec
        self.type = spec.type
        self.dtype = spec.dtype
        self.places = places  # the subgraph and index of each tensor of the file that it stands for
        self._budget = budget

    def __str__(self) -> str:
        return f"tensor {self.spec.index} {self.spec.name!r}"

    def blank(self) -> Tensor:
        """Another tensor of this declaration, with no shape yet."""
        return Tensor(self.spec, self._budget, self.places)

    def derived(self, shape: Shape, **changes: Any) -> Tensor:
        """A tensor that the file lacks, declared like this one but for `changes`."""
        spec = replace(self.spec, shape=shape, shape_signature=shape, **changes)
        tensor = Tensor(spec, self._budget)
        tensor.shape = shape
        return tensor

    @property
    def has_shape(self) -> bool:
        return self._shape is not None

    @property
    def shape(self) -> Shape:
        """Configure sets it for each output. The declared one, which may be stale, is in `spec`."""
        if self._shape is None:
            raise ModelError(f"{self} was given no shape")
        return self._shape

    @shape.setter
    def shape(self, shape: Iterable[int]) -> None:
        lengths = tuple(map(int, shape))
        if lengths and min(lengths) < 0:
            raise ModelError(f"{self} would have the negative shape {list(lengths)}")
        self._budget.check_array(self, lengths, self.dtype)
        self._shape = lengths

    def assume_shape(self, shape: Shape) -> None:
        """Unchecked, for a shape that no memory will be made for."""
        self._shape = shape

    def forget_shape(self) -> None:
        self._shape, self.is_dynamic = None, True

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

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

    def is_stored_like(self, other: Tensor) -> bool:
        """Whether the same bytes mean the same in both."""
        own, others = self.spec.quantization, other.spec.quantization
        if self.type != other.type or own is None or others is None:
            return self.type == other.type and own is others
        return (
            (own.axis, own.block_size) == (others.axis, others.block_size)
            and np.array_equal(own.scales, others.scales)
            and np.array_equal(own.zero_points, others.zero_points)
        )

    @property
    def is_activation(self) -> bool:
        """Whether it lies in the arena, and so may share its bytes."""
        return not (self._read or self.is_state or self.is_dynamic or self.dtype.hasobject)

    @property
    def array(self) -> np.ndarray:
        """Its contiguous memory: always there for a constant, and from execute on for others."""
        if self._array is None:
            self._array = self.read()
        return self._array

    def read(self) -> np.ndarray:
        """Like `array`, but does not keep the values of a constant."""
        if self._array is not None:
            return self._array
        if self._read is None:
            raise RuntimeError(f"{self} has no memory yet; configure uses context.value_of")
        values = np.asarray(self._read(), order="C")
        if values.flags.owndata:  # unpacked, and not a view of the file
            self._budget.spend(values.nbytes)
        return self._budget.hold(values)

    def release(self) -> None:
        """Let go of a constant's values, which may have been made only to be packed."""
        if self._read is not None:
            self._array = None

    def place(self, array: np.ndarray) -> None:
        self._shape, self._array = array.shape, array

    def make_constant(self, value: np.ndarray) -> None:
        """For an output that configure can already work out, such as SHAPE's."""
        value = self._budget.hold(np.asarray(value, self.dtype, order="C"))
        self._shape, self._read, self._array = value.shape, value.view, value
        self.is_constant = True

    def make_lazy_constant(self, shape: Shape, read: Callable[[], np.ndarray]) -> None:
        """The shape is checked when a plan takes the constant up."""
        self._shape, self._read, self._array, self.is_constant = shape, read, None, True

    def take_values(self, source: Tensor) -> None:
        """Become the same constant or variable tensor as `source`."""
        self._budget.check_array(self, shape := source.shape, self.dtype)
        self._shape, self._read, self.identity = shape, source._read, source.identity
        self.is_constant = source.is_constant
        if source.is_state:
            self._array, self.is_state = source.array, True


def are_constant(tensors: Iterable[Tensor]) -> bool:
    for tensor in tensors:  # noqa: SIM110  # planning asks often, and a generator is slower
        if not tensor.is_constant:
            return False
    return True


def root_of(tensor: Tensor) -> View:
    """The tensor that owns its bytes, which may be itself, and its offset there."""
    offset = 0
    while view := tensor.view:
        tensor, offset = view.base, offset + view.offset
    return View(tensor, offset)
