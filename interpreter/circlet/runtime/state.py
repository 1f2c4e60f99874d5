"""What a model remembers from one run to the next."""

from collections.abc import Callable, Hashable
from typing import Any, Protocol, TypeVar

import numpy as np

from circlet.model import TensorSpec
from circlet.native.memory import aligned


class Cell(Protocol):
    """One piece of state. Tapes hold the addresses of its arrays, so it changes them in place."""

    name: str

    def reset(self) -> None: ...


CellType = TypeVar("CellType", bound=Cell)


class ArrayCell:
    def __init__(self, name: str, initial: np.ndarray) -> None:
        self.name = name
        self.array = initial.copy() if initial.dtype == object else aligned(initial)
        self._initial = initial

    def reset(self) -> None:
        self.array[...] = self._initial


def initial_value(spec: TensorSpec) -> np.ndarray:
    """Of a variable tensor: what the file stores, else real zeros."""
    if spec.read is not None:
        return spec.read()
    zero: Any = b"" if spec.dtype == object else 0
    if spec.quantization is not None and spec.type in ("int8", "uint8"):
        zero = spec.quantization.zero_point
    return np.broadcast_to(np.array(zero, spec.dtype), spec.shape)


class State:
    def __init__(self) -> None:
        self.cells: dict[Hashable, Any] = {}

    def cell(self, key: Hashable, create: Callable[[], CellType]) -> CellType:
        if key not in self.cells:
            self.cells[key] = create()
        return self.cells[key]

    def reset(self) -> None:
        for cell in self.cells.values():
            cell.reset()
