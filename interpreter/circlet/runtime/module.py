"""RuntimeModule: a model's subgraphs, with all that they share."""

import threading
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

from circlet.errors import UnsupportedError
from circlet.model import Model
from circlet.native.team import Team
from circlet.runtime.observers import Observer
from circlet.runtime.registry import Kernel
from circlet.runtime.runner import SubgraphRunner
from circlet.runtime.state import State
from circlet.runtime.support import find_unsupported

Result = TypeVar("Result")


class RuntimeModule:
    def __init__(self, model: Model, kernels: Mapping[str, Kernel], threads: int) -> None:
        if lacks := find_unsupported(model, kernels):
            raise UnsupportedError("\n  ".join(["the model needs what circlet lacks:", *lacks]))
        self.model = model
        self.kernels = kernels
        self.team = Team(threads)
        self.lock = threading.RLock()  # held for a whole run
        self.state = State()
        self.observers: list[Observer] = []
        self.runners = [SubgraphRunner(self, subgraph) for subgraph in model.subgraphs]
        self._remembered: dict[Hashable, Any] = {}
        for runner in self.runners:
            runner.fold_constants()
        self.forget_plans()

    @property
    def arena_bytes(self) -> int:
        return sum(segment.arena_bytes for runner in self.runners for segment in runner.latest)

    def forget_plans(self) -> None:
        for runner in self.runners:
            runner.forget_plans()

    def remember(self, key: Hashable, prepare: Callable[[], Result]) -> Result:
        if key not in self._remembered:
            self._remembered[key] = prepare()
        return self._remembered[key]
