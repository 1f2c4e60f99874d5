"""From a graph and shapes to a plan: infer, rewrite, place, record."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from circlet.errors import CircletError, DeclarationError, ExecutionError, ModelError
from circlet.graph import Context, Graph, Node, Tensor
from circlet.graph.context import Environment
from circlet.graph.inference import Inference
from circlet.model import Shape
from circlet.native.entry import Entry
from circlet.native.forking import RunLock
from circlet.native.thread_pool import ThreadPool
from circlet.runtime.arena import SharedBlock
from circlet.runtime.early_exit import HeldOutputs
from circlet.runtime.evaluation import evaluate
from circlet.runtime.placement import place
from circlet.runtime.plans import Arrays, Plan, PlanCache, Start
from circlet.runtime.recorder import Recorder
from circlet.runtime.relocation import make_entry
from circlet.runtime.scratch import Scratch
from circlet.runtime.steps import StepNode, cost_of
from circlet.runtime.tape import Tape

Pass = Callable[[Graph, Context], None]
MakeRecorder = Callable[[Environment, Scratch], Recorder]
Touched = Mapping[StepNode, Sequence[Tensor]]

_STEP_BYTES = 2048  # of the Python objects and small tables of a step, as measured


class Stretch(NamedTuple):
    """Nodes with shapes, as a graph of their own."""

    graph: Graph
    stop: int
    inputs: list[Tensor]  # the keys of the graph's inputs and outputs
    outputs: list[Tensor]
    inference: Inference


class Planner:
    def __init__(
        self,
        environment: Environment,
        passes: Sequence[Pass],
        pool: ThreadPool,
        lock: RunLock,
        observing: MakeRecorder,
    ) -> None:
        self.environment, budget = environment, environment.budget
        self._passes, self._pool, self._lock, self._observing = passes, pool, lock, observing
        self._cache = PlanCache(environment.settings.limits.plan_bytes)
        self.resized = 0  # how many variables had changed shape when the kept plans were made
        self._scratch = SharedBlock(budget, "working memory")
        self._arenas: dict[Start, SharedBlock] = defaultdict(
            partial(SharedBlock, budget, "the activations")
        )

    @property
    def _is_stale(self) -> bool:
        """Whether a plan may hold a variable's memory of another shape."""
        return self.resized != len(self.environment.state.resized)

    def forget_plans(self) -> None:
        self._cache.clear()
        self.resized = len(self.environment.state.resized)

    def plan_for(self, start: Start, arrays: Arrays, is_observed: bool) -> Plan:
        """`arrays` are all that the nodes from there on may read, or the caller needs."""
        if self._is_stale:
            self.forget_plans()
        shapes = tuple([array.shape for array in arrays.values()])
        if plan := self._cache.find(start, shapes, arrays):
            return plan
        try:
            return self.plan(start, dict(zip(arrays, shapes, strict=True)), arrays, is_observed)
        except ModelError as error:
            if start[1] == 0 or isinstance(error, DeclarationError):
                raise
            raise ExecutionError(str(error)) from None  # its shapes came from data

    @np.errstate(all="ignore")  # as in a run
    def plan(
        self,
        start: Start,
        shapes: Mapping[Tensor, Shape],
        arrays: Arrays | None = None,
        is_observed: bool = False,
        unchecked: set[int] | None = None,
    ) -> Plan:
        """Without `arrays`, as far as can be done without data. See Inference for `unchecked`."""
        for infers_regions in (not is_observed, False):
            before = self._own_bytes(start)
            stretch = self.infer(start, shapes, arrays, infers_regions, unchecked)
            if not is_observed:
                self.rewrite(stretch.graph)
            try:
                plan = self._make_plan(start, stretch, is_observed, before)
                break
            except CircletError:
                # What fails in a region counts only if a run goes there.
                if not any(node.regions for node in stretch.graph.nodes):
                    raise
        if plan.stop > start[1] or not start[0].nodes:
            deciding = stretch.inference.deciding
            self._cache.add(start, tuple(shapes.values()), arrays or {}, deciding, plan)
        return plan

    def infer(
        self,
        start: Start,
        shapes: Mapping[Tensor, Shape],
        arrays: Arrays | None = None,
        infers_regions: bool = True,
        unchecked: set[int] | None = None,
    ) -> Stretch:
        while True:  # a variable that turns out to change shape must be read as such throughout
            if self._is_stale:
                self.forget_plans()
            inference = Inference(
                self.environment,
                evaluate,
                shapes,
                infers_regions=infers_regions,
                unchecked=unchecked,
            )
            nodes = inference.stretch(*start, arrays)
            if not self._is_stale:
                return _as_graph(start, nodes, inference)

    def rewrite(self, graph: Graph) -> None:
        context = Context(self.environment)
        has_regions = any(node.regions for node in graph.nodes)
        for rewrite in self._passes:
            for each in graph.with_regions() if has_regions else [graph]:
                rewrite(each, context)

    def _make_plan(self, start: Start, stretch: Stretch, is_observed: bool, before: int) -> Plan:
        """`before` is what `_own_bytes` gave before inference."""
        graph, inference = stretch.graph, stretch.inference
        arena_bytes = place(graph, self._arenas[start], self.environment.budget)
        tape, touched, may_exit = self._record(graph, is_observed)
        held_outputs = self._held_outputs(start[0]) if may_exit else None
        entry = self._entry(start, stretch, tape, touched)
        deciding = tuple(map(start[0].inputs.index, inference.deciding)) if entry else ()
        return Plan(
            stop=stretch.stop,
            inputs=dict(zip(stretch.inputs, (each.array for each in graph.inputs), strict=True)),
            outputs=dict(zip(stretch.outputs, graph.outputs, strict=True)),
            tape=tape,
            arena_bytes=arena_bytes,
            own_bytes=max(self._own_bytes(start) - before, 0) + _STEP_BYTES * (len(tape.steps) + 4),
            shapes=inference.shapes_by_place(),
            held_outputs=held_outputs,
            entry=None if deciding else entry,
            chosen_entry=(deciding, entry) if entry and deciding else None,
        )

    def _record(self, graph: Graph, is_observed: bool) -> tuple[Tape, Touched, bool]:
        """Also gives the tensors of each node's steps, and whether a step may end the run."""
        budget = self.environment.budget
        kind = self._observing if is_observed else Recorder
        recorder = kind(self.environment, Scratch(budget, self._scratch))
        recorder.record(graph)
        steps, touched = recorder.finish()
        cost = cost_of(steps) + sum(tensor.size for tensor in graph.inputs)  # they may be copied
        budget.limits.check("work", cost, "a run would take {} instructions")
        return Tape(steps, budget, self._pool), touched, recorder.may_exit

    def _held_outputs(self, graph: Graph) -> HeldOutputs:
        return HeldOutputs(graph, self.environment.model.subgraphs[0], self.environment.state)

    def _entry(self, start: Start, stretch: Stretch, tape: Tape, touched: Touched) -> Entry | None:
        if not self._may_enter(start, stretch):
            return None
        inputs = [_port(stretch.inference, tensor) for tensor in start[0].inputs]
        outputs = [_port(stretch.inference, tensor) for tensor in start[0].outputs]
        return make_entry(inputs, outputs, tape, touched, self._lock, self.environment.budget)

    def _may_enter(self, start: Start, stretch: Stretch) -> bool:
        graph, position = start
        is_whole = position == 0 and stretch.stop == len(graph.nodes)
        is_entry_point = graph.subgraph in self.environment.entry_points
        return is_whole and is_entry_point and {*stretch.inference.deciding} <= {*graph.inputs}

    def _own_bytes(self, start: Start) -> int:
        """Grows by what a plan holds for itself."""
        shared = self._arenas[start].allocated_bytes + self._scratch.allocated_bytes
        return self.environment.budget.held_bytes - self.environment.memo.held_bytes - shared


def _as_graph(start: Start, nodes: Sequence[Node], inference: Inference) -> Stretch:
    whole, position = start
    stop = position + len(nodes)
    written = (tensor for node in whole.nodes[position:stop] for tensor in node.outputs)
    outputs = [tensor for tensor in written if whole.last_reads.get(tensor, -1) >= stop]
    inputs, copies = list(inference.inputs), inference.copies
    graph = Graph(
        whole.subgraph, [copies[key] for key in inputs], nodes, [copies[key] for key in outputs]
    )
    return Stretch(graph, stop, inputs, outputs, inference)


def _port(inference: Inference, key: Tensor) -> Tensor:
    is_unread_input = key not in inference.copies and not (key.is_constant or key.is_state)
    tensor = inference.copy_of(key)
    if is_unread_input:  # only its shape and type are ever looked at
        tensor.place(np.broadcast_to(np.zeros((), tensor.dtype), tensor.shape))
    return tensor
