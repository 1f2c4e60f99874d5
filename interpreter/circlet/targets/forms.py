"""An operator with its tensors: all that a target's rules look at."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from circlet.model import ABSENT, Model, Operator, Shape, Subgraph, TensorSpec, read_flexbuffer_map
from circlet.model.flow import called_subgraphs

OUTPUT = -1  # in place of an input's position: the first output


@dataclass(frozen=True, eq=False)
class Operand:
    """A tensor's declaration, and its shape in the target. One that is left out is false."""

    spec: TensorSpec
    shape: Shape
    right_shape: Shape | None = None  # for a target that trusts the file: circlet's, if known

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
        """Flat, and empty unless the file holds them as sound numbers."""
        spec = self.spec
        if not spec.read or spec.fault or spec.dtype == object:
            return np.zeros(0, np.int64)
        return spec.read().ravel()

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
    # What lies around it. No fault depends on these, so the interpreter leaves them out.
    subgraph: Subgraph | None = None
    callees: Sequence[Subgraph] = ()
    earlier_scratch: int = 0  # how many buffers tflite-micro's kernels have asked for before it

    def __getitem__(self, position: int) -> Operand:
        """An input, which need not be there, or OUTPUT."""
        if position == OUTPUT:
            return self.output
        return self.inputs[position] if position < len(self.inputs) else NO_OPERAND

    @property
    def name(self) -> str:
        return self.operator.name

    @property
    def output(self) -> Operand:
        return self.outputs[0] if self.outputs else NO_OPERAND

    @property
    def operands(self) -> list[Operand]:
        return list(filter(None, (*self.inputs, *self.outputs)))

    def option(self, name: str, default: Any = 0) -> Any:
        if self.operator.is_custom:
            stored = self.operator.custom_options
            return read_flexbuffer_map(stored).get(name, default) if stored else default
        return getattr(self.operator.options, name, default)

    @property
    def activation(self) -> str:
        return str(self.option("fused_activation_function", "NONE"))

    def padding(self, axis: int, image: Operand) -> int:
        """Before axis 1 or 2 of a convolution's larger image. The filter is input 1."""
        if self.option("padding") != "SAME":
            return 0
        letter, size = "nhw"[axis], image.shape[axis]
        stride = int(self.option(f"stride_{letter}"))
        extent = (self[1].shape[axis] - 1) * int(self.option(f"dilation_{letter}_factor", 1)) + 1
        return max((size - 1) // stride * stride + extent - size, 0) // 2


def forms_of(model: Model, subgraph: Subgraph, operands: Sequence[Operand]) -> list[Form]:
    """A subgraph's operators, in order. There is an operand for each of its tensors."""
    return [
        Form(
            operator,
            [NO_OPERAND if index == ABSENT else operands[index] for index in operator.inputs],
            [operands[index] for index in operator.outputs],
            subgraph,
            [model.subgraphs[index] for index in called_subgraphs(operator)],
        )
        for operator in subgraph.operators
    ]
