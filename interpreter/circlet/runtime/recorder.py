"""What execute sees: it records the steps that every run replays."""

from collections.abc import Callable, Generator, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from circlet.budget import ELEMENT_WORK, PLANNING_WORK, STEP_WORK, TEMPORARY_BYTES, Budget
from circlet.errors import CircletError, ExecutionError
from circlet.graph import Context, Graph, Node, Tensor
from circlet.graph.context import Environment
from circlet.graph.tensor import are_constant
from circlet.native.host import address_of_array
from circlet.native.memory import aligned, assign, copied, in_parts
from circlet.native.routine import Call
from circlet.native.routines.elementwise import Function, map_call
from circlet.native.routines.strided_copy import copy_call
from circlet.native.routines.transpose import transpose_call
from circlet.runtime.scratch import Scratch
from circlet.runtime.steps import Branch, Loop, NativeStep, PythonStep, Step, StepNode

Record = Callable[[], object]  # records steps
# Yields a callee with its arguments, is sent its results, and returns the operator's.
Calls = Generator[tuple[Graph, Sequence[np.ndarray]], list[np.ndarray], Sequence[np.ndarray]]


class Recorder(Context):
    """Execute runs once for each plan, when every tensor has its memory.

    It only records steps, so it never reads the values of a tensor that is not constant.
    """

    _copies_in_numpy = False

    def __init__(self, environment: Environment, scratch: Scratch) -> None:
        super().__init__(environment)
        self.may_exit = False
        self.is_past_control_flow = False  # a run need not get here, or may come here often
        self._scratch = scratch
        self._steps: list[Step] = []
        self._step_node = StepNode(())
        self._tensors: Sequence[Tensor] = ()  # of the node that is being recorded
        self._call_work: int | None = None  # of each of its Python steps
        self._touched: dict[StepNode, Sequence[Tensor]] = {}

    # Steps

    def launch(self, call: Call, explain: Callable[[], str] | None = None) -> None:
        """Run a native routine. If it can fail, `explain` looks at its arrays and says why."""
        self.budget.use_routine(call.routine)
        for field in call.record:
            if isinstance(field, np.ndarray):
                self.budget.hold(field)
        self._add(NativeStep(self._step_node, call, explain))

    def map(
        self,
        function: Function,
        target: np.ndarray,
        operands: Sequence[np.ndarray],
        parameters: np.ndarray | None = None,
    ) -> None:
        """target = function(*operands), for contiguous arrays that broadcast to the target."""
        self.launch(map_call(function, target, operands, parameters))

    def copy(self, target: np.ndarray, source: np.ndarray) -> None:
        """target[...] = source, for any views of one type. The source is broadcast."""
        if source.shape != target.shape:
            source = np.broadcast_to(source, target.shape)
        if target.dtype != source.dtype:
            raise TypeError(f"a copy cannot turn {source.dtype} into {target.dtype}")
        if target.size == 0 or is_same_view(target, source):
            return
        for parts in in_parts(target, source):
            if target.dtype.hasobject or self._copies_in_numpy:
                work = ELEMENT_WORK * parts[0].size + STEP_WORK
                self._add(PythonStep(self._step_node, partial(np.copyto, *parts), work))
            else:
                self.launch(transpose_call(self.budget, *parts) or copy_call(self.budget, *parts))

    def call(self, function: Callable[[], object]) -> None:
        """Run a Python function, which reads and writes the arrays that it has captured.

        It is taken to pass over the operator's tensors a few times. One that does more, or makes
        larger arrays, must first tell the budget.
        """
        if self._call_work is None:
            self._call_work = self._estimate_call()
        self._add(PythonStep(self._step_node, function, self._call_work))

    def compute(
        self, op: Node, function: Callable[..., Any], inputs: Sequence[Tensor] | None = None
    ) -> None:
        """outputs = function(*arrays of the inputs); a sequence if there are several.

        Results are cast to the outputs' types. They must have the shapes that configure gave,
        except for an output that is dynamic.
        """
        arrays = [tensor.array for tensor in (op.inputs if inputs is None else inputs)]
        outputs, budget = op.outputs, self.budget
        texts = [tensor.array for tensor in op.inputs if tensor.type == "string"]

        def run() -> None:
            for array in texts:  # its strings may all be one long one
                budget.spend(sum(map(len, array.flat)))
            results = function(*arrays)
            deliver(budget, outputs, [results] if len(outputs) == 1 else results or ())

        self.call(run)

    # Control flow

    def loop(self, condition: Record, verdict: np.ndarray, body: Record) -> None:
        """Run the steps of `body` while those of `condition` leave `verdict`, one bool, true."""
        self.is_past_control_flow = True
        steps = self._nested(condition)
        self._add(Loop(self._step_node, self._nested(body), verdict, steps))

    def repeat(self, turns: int, body: Callable[[np.ndarray], object]) -> None:
        """Run the steps of `body` so often. It is given an int64 that will count them, from 0."""
        turn = self.scratch((1,), np.int64)
        self._add(Loop(self._step_node, self._nested(lambda: body(turn)), turn, (), turns))

    def branch(self, selector: np.ndarray, arms: Sequence[Record]) -> None:
        """Run the steps of the arm that one bool or int32 picks; the last if it picks none."""
        self.is_past_control_flow = True
        self._add(Branch(self._step_node, selector, [self._nested(arm) for arm in arms]))

    def invoke(self, op: Node, calls: Callable[[], Calls]) -> None:
        """For callees that are no regions: they are planned as the run reaches them.

        A callee's results last until it runs again.
        """
        outputs, budget = op.outputs, self.budget

        def drive(run: Any) -> None:
            generator, results = calls(), None
            try:
                while True:
                    results = run.call(*generator.send(results))  # type: ignore[arg-type]
            except StopIteration as end:
                deliver(budget, outputs, end.value)

        self.steer(drive)

    def exit_if(self, condition: Callable[[], bool]) -> None:
        """End the run here. Outputs that it has not reached keep their last values."""
        self.may_exit = True
        self.steer(lambda _: condition())

    def steer(self, function: Callable[[Any], object]) -> None:
        """For the runtime's own steps, which are given the run."""
        self._add(PythonStep(self._step_node, function, STEP_WORK, steers=True))

    # Memory

    def scratch(self, shape: Sequence[int], dtype: DTypeLike) -> np.ndarray:
        """Memory for the steps of this operator alone, with a vector's worth of slack after it."""
        self.budget.check_array("working memory", tuple(shape), np.dtype(dtype))
        return self._scratch.take(tuple(shape), np.dtype(dtype))

    def writable(self, tensor: Tensor) -> np.ndarray:
        """An input to update in place: a variable's own memory, or else a copy for this run."""
        if tensor.is_state:
            return tensor.array
        copy = self.scratch(tensor.shape, tensor.dtype)
        self.copy(copy, tensor.array)
        return copy

    def derive(
        self,
        op: Node,
        key: Hashable,
        tensors: Sequence[Tensor | None],
        function: Callable[[], Sequence[np.ndarray]],
    ) -> Sequence[np.ndarray]:
        """Arrays made from the values of `tensors`: once if they are constant, else in each run."""
        present, budget = [tensor for tensor in tensors if tensor is not None], self.budget

        def counted() -> list[np.ndarray]:
            budget.spend(ELEMENT_WORK * sum(tensor.size for tensor in present))
            return [budget.hold(array) for array in function()]

        if all(map(self.is_fixed, present)):
            intern = self.environment.memo.intern
            return self.remember(op, key, lambda: list(map(intern, counted())))
        arrays = [budget.hold(aligned(array)) for array in counted()]

        def refresh() -> None:
            for array, value in zip(arrays, counted(), strict=True):
                array[...] = value

        if not are_constant(present):
            self.call(refresh)
        return arrays

    # For the planner, and for regions

    def record(self, graph: Graph) -> None:
        """The steps of all its nodes."""
        last_readers = {tensor: node for node in graph.nodes for tensor in node.inputs}
        for node in graph.nodes:
            self.is_past_control_flow |= node.subgraph != graph.subgraph
            self._record_node(node)
            for tensor in node.inputs:
                if last_readers[tensor] is node:
                    tensor.release()

    def finish(self) -> tuple[list[Step], dict[StepNode, Sequence[Tensor]]]:
        """The steps, and the tensors of each node. A step may well refer to its recorder."""
        recorded = self._steps, self._touched
        self._steps, self._touched, self._tensors = [], {}, ()
        return recorded

    def _record_node(self, node: Node) -> None:
        outer = self._step_node, self._tensors, self._call_work, self._scratch.used
        self._step_node, self._call_work = StepNode(node.origins), None
        self._tensors = self._touched[self._step_node] = (*node.inputs, *node.outputs)
        try:
            self._execute(node)
        except CircletError as error:
            raise type(error)(f"{node.label}: {error}") from error.__cause__
        self._step_node, self._tensors, self._call_work, self._scratch.used = outer

    def _execute(self, node: Node) -> None:
        if not node.is_done:
            node.kernel.execute(node, self)

    def _nested(self, record: Record) -> list[Step]:
        outer, self._steps = self._steps, []
        record()
        inner, self._steps = self._steps, outer
        return inner

    def _estimate_call(self) -> int:
        tensors = [tensor for tensor in self._tensors if not tensor.is_dynamic]
        sizes = [tensor.size for tensor in tensors if self._is_passed_over(tensor)]
        self.budget.reserve(TEMPORARY_BYTES * max(sizes, default=0), "its temporary arrays")
        return ELEMENT_WORK * sum(sizes) + sum(tensor.size for tensor in tensors) + STEP_WORK

    def _is_passed_over(self, tensor: Tensor) -> bool:
        """Most constants are only looked into, as a table is."""
        return not tensor.is_constant

    def _add(self, step: Step) -> None:
        self.budget.spend(PLANNING_WORK)
        self._steps.append(step)


def deliver(budget: Budget, outputs: Sequence[Tensor], results: Sequence[Any]) -> None:
    for output, value in zip(outputs, results, strict=True):
        result = np.asarray(value, object if output.dtype.hasobject else None)
        if output.is_dynamic:
            output.shape = result.shape
            output.place(budget.hold(copied(result, output.dtype)))
        elif result.shape == output.shape:
            assign(output.array, result)
        else:
            raise ExecutionError(
                f"{output} came out with shape {list(result.shape)}, expected {list(output.shape)}"
            )


def is_same_view(first: np.ndarray, second: np.ndarray) -> bool:
    is_contiguous = first.flags.c_contiguous and second.flags.c_contiguous
    return is_contiguous and address_of_array(first) == address_of_array(second)
