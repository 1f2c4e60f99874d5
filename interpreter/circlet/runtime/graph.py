"""RuntimeGraph: what a kernel sees of the plan that it is part of."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from circlet import budget
from circlet.errors import ExecutionError
from circlet.model import Subgraph
from circlet.native.memory import address_of_array, aligned, aligned_zeros
from circlet.native.routine import Call
from circlet.native.routines.elementwise import Function, map_call
from circlet.native.routines.strided_copy import copy_call
from circlet.native.routines.transpose import transpose_call
from circlet.runtime.node import Node
from circlet.runtime.scratch import Scratch
from circlet.runtime.tape import Step, Tape
from circlet.runtime.tensor import Tensor

if TYPE_CHECKING:
    from circlet.runtime.module import RuntimeModule

Result = TypeVar("Result")


class ValueNotKnown(Exception):
    """Ends a plan before an operator whose shapes depend on data that is still to be computed."""


class RuntimeGraph:
    """Configure may run several times for one operator, and must change nothing but `op`.

    Execute runs once for each plan, when every tensor has its memory, and records steps that
    every run replays. So it never reads the values of a tensor that is not constant.
    """

    def __init__(self, module: RuntimeModule, subgraph: Subgraph) -> None:
        self.module = module
        self.subgraph = subgraph
        self.model, self.budget, self.threads = module.model, module.budget, module.pool.size
        self.steps: list[Step] = []
        self.aliases: dict[Tensor, Tensor] = {}
        self.known: Mapping[int, np.ndarray] = {}  # run-time values that configure may use
        self.consulted: set[int] = set()  # those that it did use
        self._label = ""
        self._is_folding = False
        self._tensors: Sequence[Tensor] = ()  # of the operator that is being recorded
        self._call_work: int | None = None  # of each of its Python steps
        self._scratch = Scratch()

    # For configure

    def value_of(self, tensor: Tensor) -> np.ndarray:
        """The values of a tensor that decides a shape. The plan is then made for these values."""
        if tensor.is_constant:
            return tensor.array
        if tensor.spec.index not in self.known:
            raise ValueNotKnown
        self.consulted.add(tensor.spec.index)
        return self.known[tensor.spec.index].copy()

    def alias(self, output: Tensor, source: Tensor) -> None:
        """Offer to keep both in the same bytes. Execute still calls `copy`, which is then free."""
        self.aliases[output] = source

    # For both

    def remember(self, op: Node, key: Hashable, prepare: Callable[[], Result]) -> Result:
        """`prepare()`, shared by all plans. It must depend only on `key` and the model's file."""
        return self.module.remember((self.subgraph.index, op.operator.index, key), prepare)

    def is_fixed(self, tensor: Tensor) -> bool:
        """Whether it is the same constant in every plan, unlike one made from shapes."""
        return tensor.spec.index in self.module.runners[self.subgraph.index].constants

    # For execute

    def launch(self, call: Call, explain: Callable[[], str] | None = None) -> None:
        """Run a native routine. If it can fail, `explain` looks at the data and says why."""
        budget.use_routine(call.routine)
        for field in call.record:
            if isinstance(field, np.ndarray):
                budget.hold(field)
        self._record(Step(self._label, call, explain, call.cost))

    def call(self, function: Callable[[], object]) -> None:
        """Run a Python function, which reads and writes the arrays that it has captured.

        It is taken to pass over the operator's tensors a few times. One that does more, or makes
        larger arrays, must first tell `budget`.
        """
        if self._call_work is None:
            self._call_work = self._estimate_call()
        self._record(Step(self._label, function, None, self._call_work))

    def compute(
        self, op: Node, function: Callable[..., Any], inputs: Sequence[Tensor] | None = None
    ) -> None:
        """outputs = function(*arrays of the inputs); a sequence if there are several.

        Results are cast to the outputs' types. They must have the shapes that configure gave,
        except for an output that is dynamic.
        """
        arrays = [tensor.array for tensor in (op.inputs if inputs is None else inputs)]
        outputs = op.outputs
        texts = [tensor.array for tensor in op.inputs if tensor.type == "string"]

        def run() -> None:
            for array in texts:  # its strings may all be one long one
                budget.spend(sum(map(len, array.flat)))
            results = function(*arrays)
            for output, result in zip(
                outputs, [results] if len(outputs) == 1 else results or (), strict=True
            ):
                _deliver(output, np.asarray(result, object if output.dtype == object else None))

        self.call(run)

    def copy(self, target: np.ndarray, source: np.ndarray) -> None:
        """target[...] = source, for any views of one type. The source is broadcast."""
        source = np.broadcast_to(source, target.shape)
        if target.dtype != source.dtype:
            raise TypeError(f"a copy cannot turn {source.dtype} into {target.dtype}")
        if target.size == 0 or _is_same_view(target, source):
            return
        if target.dtype == object or self._is_folding:
            work = budget.ELEMENT_WORK * target.size + budget.STEP_WORK
            self._record(Step(self._label, lambda: np.copyto(target, source), None, work))
        else:
            self.launch(
                transpose_call(self.budget, target, source)
                or copy_call(self.budget, target, source)
            )

    def map(
        self,
        function: Function,
        target: np.ndarray,
        operands: Sequence[np.ndarray],
        parameters: np.ndarray | None = None,
    ) -> None:
        """target = function(*operands), for contiguous arrays that broadcast to the target."""
        self.launch(map_call(function, target, operands, parameters))

    def capture(self, record: Callable[[], None]) -> Tape:
        """The steps that `record` makes, kept apart, for an operator to run as a loop's body."""
        start = len(self.steps)
        record()
        body = Tape(self.steps[start:], self.module.pool)
        del self.steps[start:]
        return body

    def scratch(self, shape: Sequence[int], dtype: DTypeLike) -> np.ndarray:
        """Memory for the steps of this operator alone, with a vector's worth of slack after it."""
        budget.check_array("working memory", tuple(shape), np.dtype(dtype))
        return self._scratch.take(tuple(shape), np.dtype(dtype))

    def writable(self, tensor: Tensor) -> np.ndarray:
        """An input to update in place: a variable's own memory, or else a copy for this run."""
        if tensor.spec.is_variable and tensor.spec.index not in self.subgraph.inputs:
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
        present = [tensor for tensor in tensors if tensor is not None]
        if all(map(self.is_fixed, present)):
            intern = self.module.interner.intern
            return self.remember(op, key, lambda: list(map(intern, _counted(function, present))))
        with np.errstate(all="ignore"):
            arrays = [aligned(array) for array in _counted(function, present)]

        def refresh() -> None:
            for array, value in zip(arrays, _counted(function, present), strict=True):
                array[...] = value

        if not all(tensor.is_constant for tensor in present):
            self.call(refresh)
        return arrays

    # For the planner

    def execute(self, op: Node, label: str) -> None:
        self._label = label
        self._tensors, self._call_work = (*op.inputs, *op.outputs), None
        self._scratch.release()
        op.kernel.execute(op, self)

    def fold(self, op: Node, label: str) -> None:
        """Run an operator now, and make its outputs constants."""
        for output in op.outputs:
            if not output.is_dynamic:
                output.place(new_array(output))
        self._is_folding = True
        try:
            self.execute(op, label)
        finally:
            self._is_folding = False
        for output in op.outputs:
            output.is_dynamic = False
            output.make_constant(output.array)

    def _estimate_call(self) -> int:
        tensors = [tensor for tensor in self._tensors if not tensor.is_dynamic]
        # Most constants are only looked into, as a table is.
        sizes = [tensor.size for tensor in tensors if self._is_folding or not tensor.is_constant]
        budget.reserve(budget.TEMPORARY_BYTES * max(sizes, default=0), "its temporary arrays")
        work = budget.ELEMENT_WORK * sum(sizes) + sum(tensor.size for tensor in tensors)
        return work + budget.STEP_WORK

    def _record(self, step: Step) -> None:
        budget.spend(budget.PLANNING_WORK)
        if self._is_folding:
            Tape([step._replace(label="on its constant inputs")]).replay()
        else:
            self.steps.append(step)


def new_array(tensor: Tensor) -> np.ndarray:
    if tensor.dtype == object:
        return budget.allocate(tensor.shape, object)
    return aligned_zeros(tensor.shape, tensor.dtype)


def _counted(
    function: Callable[[], Sequence[np.ndarray]], tensors: Sequence[Tensor]
) -> Sequence[np.ndarray]:
    budget.spend(budget.ELEMENT_WORK * sum(tensor.size for tensor in tensors))
    return [budget.hold(array) for array in function()]


def _deliver(output: Tensor, result: np.ndarray) -> None:
    if output.is_dynamic:
        output.shape = result.shape
        output.place(budget.hold(result.astype(output.dtype, order="C")))
    elif result.shape == output.shape:
        output.array[...] = result
    else:
        raise ExecutionError(
            f"{output} came out with shape {list(result.shape)}, expected {list(output.shape)}"
        )


def _is_same_view(first: np.ndarray, second: np.ndarray) -> bool:
    is_contiguous = first.flags.c_contiguous and second.flags.c_contiguous
    return is_contiguous and address_of_array(first) == address_of_array(second)
