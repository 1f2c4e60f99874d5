"""Loads a model's graphs and runs them. It owns the plans, the state, the budget and the lock."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from circlet.budget import Budget
from circlet.errors import DeclarationError, ModelError
from circlet.graph import Context, Graph
from circlet.graph.building import build_graphs, variable_tensors
from circlet.graph.calls import check_call_depth, entry_points, reachable_subgraphs
from circlet.graph.context import Environment
from circlet.graph.inference import Inference
from circlet.graph.kernel import Kernel
from circlet.graph.memo import Memo
from circlet.graph.printing import graph_text
from circlet.graph.state import State
from circlet.model import Model, Shape
from circlet.native import host
from circlet.native.entry import Entry
from circlet.native.forking import RunLock
from circlet.native.memory import copied
from circlet.native.thread_pool import ThreadPool
from circlet.runtime.choice import Choice
from circlet.runtime.evaluation import evaluate
from circlet.runtime.observers import Observer, ReportingRecorder
from circlet.runtime.planner import MakeRecorder, Pass, Planner
from circlet.runtime.plans import Plan
from circlet.runtime.run import Run
from circlet.runtime.support import find_refusals, refusal
from circlet.settings import Settings

if TYPE_CHECKING:
    from circlet.runtime.stopwatch import Stopwatch


class Library(NamedTuple):
    """All that knows particular operators."""

    kernels: Mapping[str, Kernel]
    internal_kernel: Callable[[str], Kernel]
    load_passes: Sequence[Pass]  # once, on graphs without shapes
    plan_passes: Sequence[Pass]  # for each plan


class Executor:
    """Whoever calls it holds `lock`."""

    def __init__(
        self,
        model: Model,
        library: Library,
        settings: Settings,
        shared: Memo | None = None,
        observing: MakeRecorder = ReportingRecorder,
    ) -> None:
        host.require_64_bits()
        self._library, kernels = library, library.kernels
        self.refusals = find_refusals(model, kernels)  # for the entry points that cannot run
        entries = [index for index in entry_points(model) if index not in self.refusals]
        check_call_depth(model, kernels, entries, settings.limits)
        self.lock, self.budget = RunLock(), Budget(settings.limits)
        self.state, pool = State(self.budget), ThreadPool(settings.threads)
        self.environment = Environment(
            *(model, settings, pool.size, self.budget, self.state, Memo(self.budget, shared)),
            *(kernels, library.internal_kernel, entries),
            subgraphs=reachable_subgraphs(model, kernels, entries),
            initializers=[],
        )
        self._planner = Planner(self.environment, library.plan_passes, pool, self.lock, observing)
        self._latest: dict[int, list[Plan]] = {}  # of each subgraph that the last run called
        self._last_entry: tuple[int, Entry | Choice] | None = None
        self._resized = 0  # variables, when it was planned; it holds the memory of the others
        self.budget.when_short_of_memory(self._forget_plans)
        with np.errstate(all="ignore"):
            self._graphs = self._optimized_graphs(library.load_passes)
            self._load()

    @property
    def arena_bytes(self) -> int:
        return sum(plan.arena_bytes for plans in self._latest.values() for plan in plans)

    @property
    def entry(self) -> tuple[int, Entry | Choice] | None:
        """The last run's subgraph, and what can repeat that run for arrays of the same shapes."""
        return self._last_entry if self._resized == len(self.state.resized) else None

    def run(
        self,
        subgraph: int,
        inputs: Sequence[np.ndarray],
        observers: Sequence[Observer] = (),
        stopwatch: "Stopwatch | None" = None,
    ) -> list[np.ndarray]:
        """The results belong to the caller."""
        self.require_runnable(subgraph)
        self.budget.begin()
        graph = (self._graphs_as_written if observers else self._graphs)[subgraph]
        if not (observers or stopwatch) and (results := self._enter(graph, inputs)) is not None:
            return results
        run = Run(self._planner, observers, stopwatch)
        results, previous = run.call(graph, inputs), self.entry
        self._note(subgraph, run.plans)
        if not observers:
            self._offer_choice(subgraph, inputs, previous)
        # A file may list one tensor many times.
        self.budget.reserve(sum([result.nbytes for result in results]), "the results")
        return list(map(copied, results))

    def first_plan(self, subgraph: int, inputs: Sequence[np.ndarray]) -> tuple[Graph, Plan]:
        """That of a run on these inputs, with the graph whose tensors are its keys."""
        self.budget.begin()
        return self._graphs[subgraph], self._first_plan(self._graphs[subgraph], inputs)

    def twin(self, observing: MakeRecorder = ReportingRecorder) -> "Executor":
        """For another thread: with its own state, arena and budget, but the same packed weights."""
        environment = self.environment
        settings = environment.settings._replace(threads=1)
        return Executor(environment.model, self._library, settings, environment.memo, observing)

    def require_runnable(self, subgraph: int) -> None:
        if subgraph in self.refusals:
            keys = [
                each.key for each in self.environment.model.signatures if each.subgraph == subgraph
            ]
            what = f"signature {keys[0]!r}" if keys else "the main subgraph"
            raise refusal(what, self.refusals[subgraph])

    def planned_shapes(self, subgraph: int) -> dict[int, Shape]:
        plans = (plan for each in self._latest.values() for plan in each)
        return _shapes_in(subgraph, *(plan.shapes for plan in plans))

    @np.errstate(all="ignore")
    def infer_shapes(self, subgraph: int, inputs: Sequence[Shape]) -> dict[int, Shape]:
        """By tensor, without those whose shapes depend on data. Nothing runs."""
        self.require_runnable(subgraph)
        self.budget.begin()
        graph = self._graphs[subgraph]
        inference = Inference(
            self.environment, evaluate, dict(zip(graph.inputs, inputs, strict=True))
        )
        inference.whole(graph)
        return _shapes_in(subgraph, inference.shapes_by_place())

    @np.errstate(all="ignore")
    def describe(self, subgraph: int) -> str:
        """The graph that runs on the declared shapes. Past what data decides, it has no shapes."""
        self.require_runnable(subgraph)
        self.budget.begin()
        graph = self._graphs[subgraph]
        stretch = self._planner.infer((graph, 0), {each: each.spec.shape for each in graph.inputs})
        self._planner.rewrite(stretch.graph)
        copies = stretch.inference.copies
        rest = [node.renamed(copies) for node in graph.nodes[stretch.stop :]]
        inputs, outputs = (
            [copies.get(t, t) for t in side] for side in (graph.inputs, graph.outputs)
        )
        return graph_text(Graph(subgraph, inputs, [*stretch.graph.nodes, *rest], outputs))

    def variables(self, subgraph: int) -> dict[int, np.ndarray]:
        """The very memory of its variable tensors, by index."""
        own = self.environment.model.subgraphs[subgraph]
        if own not in self.environment.subgraphs:
            return {}
        cells = variable_tensors(own, Context(self.environment))
        return {index: cell.array for index, cell in cells.items()}

    def _enter(self, graph: Graph, inputs: Sequence[np.ndarray]) -> list[np.ndarray] | None:
        plan = self._first_plan(graph, inputs)
        if plan.entry is None:
            return None
        self._note(graph.subgraph, {graph.subgraph: [plan]})
        self.lock.open_for(plan.entry.key)
        try:
            return plan.entry.function(*inputs)
        finally:
            self.lock.open_for(0)

    def _first_plan(self, graph: Graph, inputs: Sequence[np.ndarray]) -> Plan:
        arrays = dict(zip(graph.inputs, inputs, strict=True))
        return self._planner.plan_for((graph, 0), arrays, False)

    def _note(self, subgraph: int, plans: dict[int, list[Plan]]) -> None:
        self._latest |= plans
        entry = plans[subgraph][0].entry
        self._last_entry = (subgraph, entry) if entry else None
        self._resized = self._planner.resized

    def _offer_choice(
        self, subgraph: int, inputs: Sequence[np.ndarray], previous: tuple[int, object] | None
    ) -> None:
        """After a run that the values of its inputs chose the plan for."""
        plans = self._latest[subgraph]
        if not (plans and plans[0].chosen_entry):
            return
        deciding, entry = plans[0].chosen_entry
        choice = previous and previous[1]
        if not (isinstance(choice, Choice) and choice.serves(subgraph, deciding, self._latest)):
            choice = Choice(subgraph, deciding, self.lock, self._latest)
        choice.add(inputs, plans[0], entry, self.budget.limits.plan_bytes)
        self._last_entry = subgraph, choice

    def _forget_plans(self) -> None:
        self._planner.forget_plans()
        self._latest, self._last_entry = {}, None

    @cached_property
    def _graphs_as_written(self) -> dict[int, Graph]:
        """Observers see every operator, so no pass has touched these."""
        return build_graphs(Context(self.environment))

    def _optimized_graphs(self, passes: Sequence[Pass]) -> dict[int, Graph]:
        context = Context(self.environment)
        graphs = build_graphs(context)
        for graph in graphs.values():
            for rewrite in passes:
                rewrite(graph, context)
        return graphs

    def _load(self) -> None:
        """Plan as far as can be done without data, so that a bad model fails now."""
        environment = self.environment
        self._run_initializers()
        unchecked = {
            callee.subgraph for g in self._graphs.values() for n in g.nodes for callee in n.callees
        }
        unchecked -= {*environment.initializers}
        for index in reversed(environment.entry_points):  # the main subgraph is then the latest
            self._plan_declared_shapes(self._graphs[index], unchecked)
        while unchecked:
            graph = self._graphs[unchecked.pop()]
            inference = Inference(environment, evaluate, {}, unchecked=unchecked)
            inference.guess(graph.inputs)
            inference.whole(graph)
        nodes = (node for graph in self._graphs.values() for node in graph.nodes)
        self.state.finish_loading(any(not (n.kernel.is_pure or n.is_settled) for n in nodes))

    def _run_initializers(self) -> None:
        if self.environment.initializers:
            for index in self.environment.initializers:
                Run(self._planner, (), None).call(self._graphs[index], [])
            for cell in self.state.cells.values():
                cell.settle()
            self._forget_plans()

    def _plan_declared_shapes(self, graph: Graph, unchecked: set[int]) -> None:
        shapes = {tensor: tensor.spec.shape for tensor in graph.inputs}
        try:
            plan = self._planner.plan((graph, 0), shapes, unchecked=unchecked)
            self._note(graph.subgraph, {graph.subgraph: [plan]})
            if plan.stop < len(graph.nodes):
                Inference(self.environment, evaluate, shapes, unchecked=unchecked).whole(graph)
        except DeclarationError:
            raise
        except ModelError:
            # The file stores a dynamic dimension as 1, which need not be a size that can run.
            if not any(-1 in tensor.spec.shape_signature for tensor in graph.inputs):
                raise
            unchecked.add(graph.subgraph)


def _shapes_in(subgraph: int, *by_place: Mapping[tuple[int, int], Shape]) -> dict[int, Shape]:
    pairs = (pair for shapes in by_place for pair in shapes.items())
    return {index: shape for (owner, index), shape in pairs if owner == subgraph}
