"""What a model remembers from one run to the next."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from itertools import count
from typing import Any, TypeVar

import numpy as np

from circlet.budget import Budget
from circlet.errors import InputError
from circlet.model import Shape, TensorSpec
from circlet.model.element_types import integer_range
from circlet.native.memory import aligned

_LATE = "@"  # marks the name of a cell that only a run creates
_TERMINATOR = b";"  # ends each saved string, since numpy's own strings lose trailing zeros
_UNUSABLE_NAMES = ("", "file", "allow_pickle")  # as keywords of np.savez


class ArrayCell:
    """One piece of state. Tapes hold the address of its array, so it changes in place."""

    def __init__(self, budget: Budget, name: str, initial: np.ndarray) -> None:
        self.budget, self.name = budget, name
        self.array = self._private_copy(initial)
        self.initial = budget.hold(initial)

    @property
    def stays_in_place(self) -> bool:
        """Whether a copy of the bytes of `initial` resets it."""
        return not self.array.dtype.hasobject

    def can_take(self, shape: Shape) -> bool:
        return shape == self.array.shape

    def assign(self, value: np.ndarray) -> None:
        self.array[...] = value

    def reset(self) -> None:
        self.assign(self.initial)

    def settle(self) -> None:
        """Make the present value the one that `reset` gives."""
        self.initial = self._private_copy(self.array)

    def _private_copy(self, value: np.ndarray) -> np.ndarray:
        self.budget.reserve(value.nbytes, f"state {self.name!r}")
        self.budget.spend(value.nbytes)
        return self.budget.hold(value.copy() if value.dtype == object else aligned(value))


class ResizableCell(ArrayCell):
    """Stays in place until it must change shape. From then on no tape may hold it."""

    def __init__(self, state: "State", name: str, initial: np.ndarray, is_shape_open: bool) -> None:
        super().__init__(state.budget, name, initial)
        self.is_resizable = False
        self._resized = state.resized
        self._is_shape_open = is_shape_open

    @property
    def stays_in_place(self) -> bool:
        return super().stays_in_place and not self.is_resizable

    def can_take(self, shape: Shape) -> bool:
        return self._is_shape_open or self.is_resizable or super().can_take(shape)

    def expect(self, shape: Shape) -> None:
        if shape != self.array.shape and not self.is_resizable:
            self.is_resizable = True
            self._resized.append(self.name)

    def assign(self, value: np.ndarray) -> None:
        self.expect(value.shape)
        if self.is_resizable:
            self.array = self._private_copy(value)
        else:
            super().assign(value)


CellType = TypeVar("CellType", bound=ArrayCell)


def initial_value(spec: TensorSpec) -> np.ndarray:
    """Of a variable tensor: what the file stores, else real zeros."""
    if spec.read is not None:
        return spec.read()
    zero: Any = b"" if spec.dtype == object else 0
    if spec.quantization is not None and spec.type in ("int8", "uint8"):
        # A resource variable may be declared by a constant, whose zero point can be out of range.
        zero = np.clip(spec.quantization.zero_point, *integer_range(spec.type))
    return np.broadcast_to(np.array(zero, spec.dtype), spec.shape)


class State:
    """Most cells exist once the model is loaded. The late ones appear when a run reaches them."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.resized: list[str] = []  # a plan is stale if this has grown since it was made
        self.cells: dict[Hashable, Any] = {}
        self._named: dict[str, ArrayCell] = {}
        self._qualified: dict[str, str] = {}  # the name of each early cell, by its late one
        self._is_loading = True
        self._may_grow = True
        self._numbers: dict[str, Iterator[int]] = {}  # the next for each repeated name
        self._waiting: dict[str, np.ndarray] = {}  # restored values of late cells yet to appear

    def cell(
        self, key: Hashable, create: Callable[[], CellType], is_late: bool = False
    ) -> CellType:
        """`key` must print alike in every process, since it may become part of the saved name.

        A cell `is_late` if a run need not have reached it, even though it is made at load.
        """
        if key not in self.cells:
            cell = create()
            name = self._free_name(cell.name, key, is_late or not self._is_loading)
            if name in self._waiting:
                cell.assign(_decode(name, self._waiting[name], cell))
                del self._waiting[name]
            self.cells[key] = self._named[name] = cell
        return self.cells[key]

    @property
    def may_exist(self) -> bool:
        return bool(self.cells) or self._may_grow

    def finish_loading(self, may_grow: bool) -> None:
        self._is_loading, self._may_grow = False, may_grow

    def reset(self) -> None:
        self._waiting = {}
        for cell in self.cells.values():
            cell.reset()

    def save(self) -> dict[str, np.ndarray]:
        present = {name: _encode(cell) for name, cell in self._named.items()}
        return present | {name: value.copy() for name, value in self._waiting.items()}

    def restore(self, saved: Mapping[str, np.ndarray]) -> None:
        """A late cell that `saved` lacks had not appeared yet, and so is reset."""
        # What is planned at load differs between releases, and so may a cell's name.
        saved = {self._qualified.get(name, name): value for name, value in saved.items()}
        others = [name for name in saved if name not in self._named]
        if unknown := [name for name in others if not self._may_grow or _LATE not in name]:
            raise InputError(f"the model has no state named {unknown}, only {list(self._named)}")
        if missing := sorted({*self._qualified.values()} - saved.keys()):
            raise InputError(f"the state lacks {missing}")
        named = self._named.items()
        values = {name: _decode(name, saved[name], cell) for name, cell in named if name in saved}
        self._waiting = {name: saved[name].copy() for name in others}
        for name, cell in named:
            if name in values:
                cell.assign(values[name])
            else:
                cell.reset()

    def _free_name(self, name: str, key: Hashable, is_late: bool) -> str:
        name = name.replace("\0", "")  # it would end the name in an archive
        qualified = name + _LATE + ",".join(map(str, key if isinstance(key, tuple) else [key]))
        if is_late:  # late cells come in any order, so they cannot be numbered
            self._numbers.pop(name := qualified, None)
        numbers = self._numbers.setdefault(name, count(1))
        candidates = (f"{name}#{number}" if number > 1 else name for number in numbers)
        name = next(n for n in candidates if n not in self._named and n not in _UNUSABLE_NAMES)
        if not is_late:
            self._qualified[qualified] = name
        return name


def _encode(cell: ArrayCell) -> np.ndarray:
    array = cell.array
    if array.dtype != object:
        return array.copy()
    size = array.size * max(map(len, array.flat), default=0)
    cell.budget.limits.check("memory_bytes", size, "the saved strings would take {} bytes")
    return np.array([text + _TERMINATOR for text in array.flat], bytes).reshape(array.shape)


def _decode(name: str, value: np.ndarray, cell: ArrayCell) -> np.ndarray:
    if not cell.can_take(value.shape):
        raise InputError(
            f"state {name!r} has shape {list(value.shape)}, expected {list(cell.array.shape)}"
        )
    if cell.array.dtype != object:
        if value.dtype != cell.array.dtype:
            raise InputError(f"state {name!r} is {value.dtype}, expected {cell.array.dtype}")
        return value
    texts = value.ravel().tolist()
    if value.dtype.kind != "S" or not all(text.endswith(_TERMINATOR) for text in texts):
        raise InputError(f"state {name!r} must be byte strings that end in {_TERMINATOR!r}")
    return np.array([text[:-1] for text in texts], object).reshape(value.shape)
