"""An entry for a graph whose plan is chosen by the values of some inputs, such as a new shape."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from circlet.native.entry import Entry
from circlet.native.forking import RunLock
from circlet.runtime.plans import Plan

_MOST_PLANS = 16


class Choice:
    """Has an entry's `key` and `function`, and hands each run to the entry of a recent plan."""

    def __init__(
        self, subgraph: int, deciding: tuple[int, ...], lock: RunLock, latest: dict[int, list[Plan]]
    ) -> None:
        """`latest` is told the plan of each run."""
        self.key, self._deciding = id(self), deciding
        self._subgraph, self._lock, self._latest = subgraph, lock, latest
        self._plans: dict[tuple[bytes, ...], tuple[Plan, Entry]] = {}

    def serves(self, subgraph: int, deciding: tuple[int, ...], latest: object) -> bool:
        return (subgraph, deciding) == (self._subgraph, self._deciding) and latest is self._latest

    def add(self, inputs: Sequence[np.ndarray], plan: Plan, entry: Entry, most_bytes: int) -> None:
        while self._plans and not self._has_room(most_bytes - plan.own_bytes):
            del self._plans[next(iter(self._plans))]
        self._plans[tuple([inputs[place].tobytes() for place in self._deciding])] = plan, entry

    def _has_room(self, most_bytes: int) -> bool:
        held_bytes = sum(plan.own_bytes for plan, _ in self._plans.values())
        return len(self._plans) < _MOST_PLANS and held_bytes <= most_bytes

    def function(self, *inputs: Any) -> list[np.ndarray] | None:
        """The plan's own entry checks types and shapes."""
        try:
            values = tuple([np.ndarray.tobytes(inputs[place]) for place in self._deciding])
        except (TypeError, IndexError):  # no array, or too few
            return None
        with (lock := self._lock):
            if values not in self._plans or not lock.is_open_for(self.key):
                return None
            plan, entry = self._plans[values]
            lock.open_for(entry.key)
            try:
                self._latest[self._subgraph] = [plan]  # if the entry declines, Python sets it anew
                return entry.function(*inputs)
            finally:
                lock.open_for(self.key)
