"""Counts an interpreter's memory and work against its limits."""

import gc
import math
import threading
import weakref
from collections.abc import Callable, Hashable

import numpy as np
from numpy.typing import DTypeLike

from circlet.errors import ExecutionError
from circlet.settings import DEFAULT_LIMITS, Limits

# In the unit of `Call.cost`.
ELEMENT_WORK = 16  # a value's way through a few numpy functions
STEP_WORK = 2**13  # a few numpy functions, whatever their size
PLANNING_WORK = 2**18  # configuring an operator, or recording a step
STINT_WORK = 2**27  # between two returns to Python, where Ctrl-C is seen: some 20 to 500 ms
TEMPORARY_BYTES = 32  # that numpy code may hold at once, for each value of its largest tensor
_SMALL_BYTES = 4096  # such arrays are bounded by the work of planning them
# The words of the meter. Native code returns to Python once the work passes STINT_END.
WORK, TURNS, STINT_END = range(3)


class _Held(weakref.ref):
    __slots__ = ("key", "size")
    key: int
    size: int


class Budget:
    def __init__(self, limits: Limits = DEFAULT_LIMITS) -> None:
        self.limits = limits
        self.meter = np.zeros(3, np.int64)  # of the present load or run; native code counts too
        self._surely_allowed = min(_SMALL_BYTES, limits.array_bytes)
        self.first_stint = min(STINT_WORK, limits.work)
        self.cancellation: threading.Event | None = None  # for a run that another thread may end
        self._counts = self.meter.data  # Python reads a memoryview faster than an array
        self._routines: set[Hashable] = set()
        self._held: dict[int, _Held] = {}
        self._held_bytes = 0
        self._freed: list[_Held] = []  # any thread may append as it drops an array
        self._find_relief: Callable[[], Callable[[], None] | None] = lambda: None
        self.begin()

    def when_short_of_memory(self, method: Callable[[], None]) -> None:
        """`method` drops whatever can be made again. Its object is not kept alive."""
        self._find_relief = weakref.WeakMethod(method)

    # Work

    def begin(self) -> None:
        """Start counting for one load or run."""
        self._counts[WORK] = self._counts[TURNS] = 0
        self._counts[STINT_END] = self.first_stint
        self._routines.clear()

    def spend(self, work: int) -> None:
        """Call it before doing the work."""
        total = self._counts[WORK] + int(work)
        if total > self.limits.work:
            raise self.limits.refusal("work", f"the work would reach {total:,} instructions")
        self._counts[WORK] = total

    def begin_stint(self) -> None:
        """Let native code do more work, if what it has done is within the limit."""
        self.spend(0)
        if self.cancellation and self.cancellation.is_set():
            raise ExecutionError("the run was cancelled")
        # Only the main thread sees Ctrl-C, and each return may have to wait for the GIL.
        is_watched = self.cancellation or threading.get_ident() == threading.main_thread().ident
        work = STINT_WORK if is_watched else self.limits.work
        self._counts[STINT_END] = min(self._counts[WORK] + work, self.limits.work)

    def count_turn(self) -> None:
        """For a turn of a loop, or another call. They share a limit, since they nest."""
        self._counts[TURNS] += 1
        if self._counts[TURNS] > self.limits.loop_iterations:
            raise ExecutionError(self.explain_endless_run())

    def explain_endless_run(self) -> str:
        return (
            f"the run has not ended after {self.limits.loop_iterations:,} loop iterations and "
            f"subgraph calls, which is the limit loop_iterations"
        )

    def use_routine(self, routine: Hashable) -> None:
        self._routines.add(routine)
        self.limits.check("routines", len(self._routines), "the model needs {} or more routines")

    # Memory

    @property
    def held_bytes(self) -> int:
        while self._freed:
            gone = self._freed.pop()
            self._held_bytes -= gone.size
            if self._held.get(gone.key) is gone:
                del self._held[gone.key]
        return self._held_bytes

    def has_room(self, size: int) -> bool:
        return self.held_bytes + size <= self.limits.memory_bytes

    def reserve(self, size: int, what: object) -> None:
        """Check that there is room for so many more bytes, before they are allocated."""
        if size <= _SMALL_BYTES or self.has_room(size):
            return
        if size <= self.limits.memory_bytes and (relieve := self._find_relief()):
            relieve()
            gc.collect()  # the traceback of an earlier error may still hold a plan
        if not self.has_room(size):
            fact = f"{what} would take {size:,} bytes, with {self.held_bytes:,} in use"
            raise self.limits.refusal("memory_bytes", fact)
        self.spend(2**28)

    def hold(self, array: np.ndarray) -> np.ndarray:
        """Count the array's memory for as long as it lives, unless that is the file's."""
        if array.nbytes > _SMALL_BYTES:
            owner = array.base if isinstance(array.base, np.ndarray) else array
            known = self._held.get(id(owner))
            if owner.flags.owndata and (known is None or known() is not owner):
                self._count(owner)
        return array

    def _count(self, owner: np.ndarray) -> None:
        self.reserve(owner.nbytes, "an array")
        # No Python runs as the array goes: Ctrl-C in such a callback would be swallowed.
        reference = _Held(owner, self._freed.append)
        reference.key, reference.size = id(owner), owner.nbytes
        self._held[id(owner)] = reference
        self._held_bytes += owner.nbytes

    def allocate(self, shape: tuple[int, ...], dtype: DTypeLike, what: str) -> np.ndarray:
        """Zeros, or empty strings."""
        dtype = np.dtype(dtype)
        size = math.prod(shape) * dtype.itemsize
        self.reserve(size, what)
        self.spend(size)
        return self.hold(np.full(shape, b"", object) if dtype.hasobject else np.zeros(shape, dtype))

    def check_array(self, what: object, shape: tuple[int, ...], dtype: np.dtype) -> None:
        if len(shape) > self.limits.rank:
            raise self.limits.refusal("rank", f"{what} would have rank {len(shape)}")
        count = math.prod(shape)
        if 0 < count * dtype.itemsize <= self._surely_allowed:
            return
        # An empty array's other dimensions must be countable too.
        size = (count or math.prod(filter(None, shape))) * dtype.itemsize
        if size > self.limits.array_bytes:
            fact = f"{what} of shape {list(shape)} would take {size:,} bytes"
            raise self.limits.refusal("array_bytes", fact)
        # An empty array takes nothing itself, but kernels make arrays along its other axes.
        self.reserve(size if count else TEMPORARY_BYTES * size // dtype.itemsize, what)

    def check_temporary(self, what: str, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        """For an array that numpy will make and work on, which may dwarf the operator's tensors."""
        dtype, count = np.dtype(dtype), math.prod(shape)
        self.check_array(what, shape, dtype)
        self.reserve(4 * count * dtype.itemsize, what)  # with those made from it
        self.spend(ELEMENT_WORK * count)
