"""Operators that the caller writes in Python."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from circlet.errors import ExecutionError, InputError
from circlet.graph.kernel import MANY, Kernel
from circlet.graph.state import ArrayCell
from circlet.kernels.element_types import ANY
from circlet.model import ABSENT, TensorSpec, fits_signature, read_custom_options
from circlet.runtime import Context, Node, Recorder
from circlet.runtime.recorder import deliver
from circlet.values import to_type

CustomFunction = Callable[..., Any]  # (CustomOperator, *input arrays) -> an array, or a tuple


class CustomOperator:
    """What a custom function is told of the operator that it stands for."""

    def __init__(self, op: Node, context: Context) -> None:
        self.name = op.operator.name
        # From the file, since inlining may have put another subgraph's tensor in an input's place.
        specs = context.model.subgraphs[op.subgraph].tensors
        self.inputs = [None if index == ABSENT else specs[index] for index in op.operator.inputs]
        self.outputs = [tensor.spec for tensor in op.outputs]
        self.raw_options = op.operator.custom_options
        self.checks_shapes = True  # a function clears it if the file's output shapes are wrong
        self._state = context.state
        self._place = op.subgraph, op.operator.index

    @cached_property
    def options(self) -> dict[str, Any]:
        return read_custom_options(self.name, self.raw_options)

    def state(self, name: str, initial: ArrayLike) -> np.ndarray:
        """An array to update in place. It is reset, saved and restored with the model's state."""

        def create() -> ArrayCell:
            value = np.array(initial)
            if value.dtype.kind not in "biufc":
                raise InputError(f"state {name!r} is {value.dtype}, expected numbers")
            return ArrayCell(self._state.budget, name, value)

        return self._state.cell((*self._place, name), create).array


def custom_kernels(functions: Mapping[str, CustomFunction]) -> dict[str, Kernel]:
    if not isinstance(functions, Mapping) or not all(map(callable, functions.values())):
        raise InputError(f"custom_operators is {functions!r}, expected a dict of functions by name")
    return {
        name: Kernel(
            name="CUSTOM",  # so that no pass takes it for the builtin of its name
            configure=configure_kernel_custom,
            execute=partial(execute_kernel_custom, function),
            types=ANY,
            typed_by=None,
            inputs=(0, MANY),
            outputs=(0, MANY),
            optional=range(MANY),
            options=None,
            is_pure=False,
        )
        for name, function in functions.items()
    }


def configure_kernel_custom(op: Node, context: Context) -> None:
    for output in op.outputs:
        output.is_dynamic = True


def execute_kernel_custom(function: CustomFunction, op: Node, recorder: Recorder) -> None:
    operator, slots = CustomOperator(op, recorder), op.slots
    outputs, budget = op.outputs, recorder.budget
    # The file's output shapes hold only for the input shapes that it declares.
    is_as_declared = all(tensor.shape == tensor.spec.shape for tensor in op.inputs)

    def run() -> None:
        copies = [None if tensor is None else tensor.array.copy() for tensor in slots]
        try:
            returned = function(operator, *copies)
        except Exception as error:
            raise ExecutionError(f"its function raised {type(error).__name__}: {error}") from error
        results = _as_results(returned, len(outputs))
        checks_shapes = is_as_declared and operator.checks_shapes
        deliver(
            budget, outputs, list(map(partial(_checked, checks_shapes), results, operator.outputs))
        )

    recorder.call(run)


def _as_results(returned: Any, count: int) -> Sequence[Any]:
    is_sequence = isinstance(returned, tuple) or (isinstance(returned, list) and count != 1)
    results = returned if is_sequence else [] if returned is None else [returned]
    if len(results) != count:
        raise ExecutionError(f"its function gave {len(results)} results, expected {count}")
    return results


def _checked(checks_shape: bool, result: Any, spec: TensorSpec) -> np.ndarray:
    what = f"the result for tensor {spec.index} {spec.name!r}"
    try:
        array = to_type(result, spec, what)
    except InputError as error:
        raise ExecutionError(str(error)) from None
    declared = spec.shape_signature
    if checks_shape and declared and not fits_signature(array.shape, declared):
        raise ExecutionError(f"{what} has shape {list(array.shape)}, expected {list(declared)}")
    return array
