"""An operator in one plan: what kernels call `op`."""

from typing import Any

from circlet.errors import DeclarationError
from circlet.model import Operator, Options, default_options
from circlet.runtime.registry import MANY, Kernel
from circlet.runtime.tensor import Tensor


class Node:
    def __init__(
        self,
        operator: Operator,
        kernel: Kernel,
        inputs: list[Tensor | None],
        outputs: list[Tensor],
    ) -> None:
        self.operator = operator
        self.covers: tuple[Operator, ...] = (operator,)  # with those fused into it
        self.name = operator.name
        self.kernel = kernel
        self.inputs = [tensor for tensor in inputs if tensor is not None]  # those present
        self.outputs = outputs
        self.prepared: Any = None  # what configure leaves for execute
        self._slots = inputs
        _check_count("inputs", len(inputs), kernel.inputs)
        _check_count("outputs", len(outputs), kernel.outputs)
        for position in range(len(inputs)):
            if position not in kernel.optional:
                self.required_input(position)

    @property
    def output(self) -> Tensor:
        return self.outputs[0]

    def optional_input(self, position: int) -> Tensor | None:
        """By its place in the file's list, which counts those left out too."""
        return self._slots[position] if position < len(self._slots) else None

    def required_input(self, position: int) -> Tensor:
        """For an input that only some forms of the operator may leave out."""
        if (tensor := self.optional_input(position)) is None:
            raise DeclarationError(f"input {position} is left out, but is not optional")
        return tensor

    @property
    def options(self) -> Options:
        """With every default filled in, even if the file has no table."""
        options, expected = self.operator.options, self.kernel.options
        if expected is None:
            raise RuntimeError(f"{self.name} was registered without options")
        if options is None:
            return default_options(expected)
        if options.table != expected:
            raise DeclarationError(f"its options are {options.table}, expected {expected}")
        return options


def _check_count(what: str, count: int, arity: tuple[int, int]) -> None:
    least, most = arity
    if not least <= count <= most:
        expected = {least: f"{least}", MANY: f"at least {least}"}.get(most, f"{least} to {most}")
        raise DeclarationError(f"the number of {what} is {count}, expected {expected}")
