"""An operator with its tensors: all that a target's rules look at."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from circlet.model import Operator, Shape, TensorSpec


@dataclass(frozen=True, eq=False)
class Operand:
    """A tensor's declaration, and the shape that it really has. One that is left out is false."""

    spec: TensorSpec
    shape: Shape

    def __bool__(self) -> bool:
        return self is not NO_OPERAND

    @property
    def type(self) -> str:
        return self.spec.type

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def is_constant(self) -> bool:
        return self.spec.stored is not None and not self.spec.is_variable

    @property
    def values(self) -> np.ndarray:
        """Flat, and empty unless the file holds them."""
        return self.spec.read().ravel() if self.spec.read else np.zeros(0, np.int64)

    @property
    def scale_count(self) -> int:
        return self.spec.quantization.scales.size if self.spec.quantization else 0

    @property
    def scale(self) -> float:
        """The first, or 0 without one, as the runtimes have it."""
        return self.spec.quantization.scale if self.spec.quantization else 0.0

    @property
    def zero_point(self) -> int:
        return self.spec.quantization.zero_point if self.spec.quantization else 0

    @property
    def grid(self) -> tuple[float, int]:
        return self.scale, self.zero_point


NO_OPERAND = Operand(TensorSpec(-1, "", "none", np.dtype(object), (0,), (0,)), (0,))


@dataclass(frozen=True, eq=False)
class Form:
    operator: Operator
    inputs: Sequence[Operand]  # as the file lists them, with NO_OPERAND for one that is left out
    outputs: Sequence[Operand]

    def __getitem__(self, position: int) -> Operand:
        """An input, which need not be there."""
        return self.inputs[position] if position < len(self.inputs) else NO_OPERAND

    @property
    def name(self) -> str:
        return self.operator.name

    @property
    def output(self) -> Operand:
        return self.outputs[0] if self.outputs else NO_OPERAND

    def option(self, name: str, default: Any = 0) -> Any:
        return getattr(self.operator.options, name, default)

    @property
    def activation(self) -> str:
        return str(self.option("fused_activation_function", "NONE"))
