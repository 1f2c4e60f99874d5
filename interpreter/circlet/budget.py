"""Counts an interpreter's memory and work against the limits.

The functions charge the interpreter that is loading or running in this thread, if there is one.
"""

import gc
import math
import weakref
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from circlet import limits

Result = TypeVar("Result")

# In the unit of `Call.cost`.
ELEMENT_WORK = 16  # a value's way through a few numpy functions
STEP_WORK = 2**13  # a few numpy functions, whatever their size
PLANNING_WORK = 2**18  # configuring an operator, or recording a step
TEMPORARY_BYTES = 32  # that numpy code may hold at once, for each value of its largest tensor
_SMALL_BYTES = 4096  # such arrays are bounded by the work of planning them


class Budget:
    def __init__(self, free_memory: Callable[[], None]) -> None:
        """`free_memory` drops whatever can be made again."""
        self.work = 0
        self.routines: set[Hashable] = set()
        self.held_bytes = 0
        self._held: dict[int, weakref.ref] = {}
        self._freed: list[int] = []  # sizes; any thread's garbage collector may append
        self._free_memory = free_memory

    def apply_to(self, job: Callable[..., Result], *arguments: Any) -> Result:
        """Do one load or run."""
        self.work, self.routines = 0, set()
        token = _current.set(self)
        try:
            return job(*arguments)
        finally:
            _current.reset(token)

    def spend(self, work: int) -> None:
        spend(work)

    def check_array(self, what: object, shape: tuple[int, ...], dtype: np.dtype) -> None:
        check_array(what, shape, dtype)

    def check_temporary(self, what: str, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        check_temporary(what, shape, dtype)

    def hold(self, array: np.ndarray) -> np.ndarray:
        return hold(array)

    def reserve(self, size: int, what: object) -> None:
        if not self._fits(size) and size <= limits.MEMORY_BYTES:
            self._free_memory()
            gc.collect()
            spend(2**28 if self._fits(size) else 0)
        if not self._fits(size):
            fact = f"{what} would take {size:,} bytes, with {self.held_bytes:,} in use"
            raise limits.refusal("MEMORY_BYTES", fact)

    def _hold(self, owner: np.ndarray) -> None:
        key, size, held, freed = id(owner), owner.nbytes, self._held, self._freed

        def release(_: object) -> None:
            del held[key]
            freed.append(size)

        if key not in held:
            self.reserve(size, "an array")
            held[key] = weakref.ref(owner, release)
            self.held_bytes += size

    def _fits(self, size: int) -> bool:
        while self._freed:
            self.held_bytes -= self._freed.pop()
        return self.held_bytes + size <= limits.MEMORY_BYTES


_current: ContextVar[Budget | None] = ContextVar("budget", default=None)


def spend(work: int) -> None:
    """Call it before doing the work."""
    if (budget := _current.get()) is not None:
        total = budget.work + work
        if total > limits.WORK:
            raise limits.refusal("WORK", f"the work would reach {total:,} instructions")
        budget.work = total


def use_routine(routine: Hashable) -> None:
    if (budget := _current.get()) is not None:
        budget.routines.add(routine)
        limits.check("ROUTINES", len(budget.routines), "the model needs {} or more routines")


def reserve(size: int, what: object) -> None:
    """Check that there is room for so many more bytes, before they are allocated."""
    if size > _SMALL_BYTES and (budget := _current.get()) is not None:
        budget.reserve(size, what)


def hold(array: np.ndarray) -> np.ndarray:
    """Count the array's memory for as long as it lives, unless that is the file's."""
    if array.nbytes > _SMALL_BYTES and (budget := _current.get()) is not None:
        owner = array.base if isinstance(array.base, np.ndarray) else array
        if owner.flags.owndata:
            budget._hold(owner)
    return array


def allocate(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Zeros, or empty strings."""
    dtype = np.dtype(dtype)
    size = math.prod(shape) * dtype.itemsize
    reserve(size, "an array")
    spend(size)
    return hold(np.full(shape, b"", object) if dtype.hasobject else np.zeros(shape, dtype))


def check_array(what: object, shape: tuple[int, ...], dtype: np.dtype) -> None:
    if not limits.allows("RANK", len(shape)):
        raise limits.refusal("RANK", f"{what} would have rank {len(shape)}")
    # An empty array's other dimensions must be countable too.
    size = math.prod(filter(None, shape)) * dtype.itemsize
    if not limits.allows("ARRAY_BYTES", size):
        fact = f"{what} of shape {list(shape)} would take {size:,} bytes"
        raise limits.refusal("ARRAY_BYTES", fact)
    # An empty array takes nothing itself, but kernels make arrays along its other axes.
    reserve(size if all(shape) else TEMPORARY_BYTES * size // dtype.itemsize, what)


def check_temporary(what: str, shape: tuple[int, ...], dtype: DTypeLike) -> None:
    """For an array that numpy will make and work on, and that may dwarf the operator's tensors."""
    check_array(what, shape, np.dtype(dtype))
    reserve(4 * math.prod(shape) * np.dtype(dtype).itemsize, what)  # with those made from it
    spend(ELEMENT_WORK * math.prod(shape))
