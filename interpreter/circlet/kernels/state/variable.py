"""VAR_HANDLE, READ_VARIABLE and ASSIGN_VARIABLE. A handle is a number, as in LiteRT."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from circlet.errors import DeclarationError
from circlet.graph.state import ResizableCell, State, initial_value
from circlet.kernels.checks import require, require_one_value, require_type
from circlet.kernels.element_types import ANY
from circlet.model import ABSENT, Operator, Subgraph, TensorSpec
from circlet.runtime import Context, Node, Recorder, Tensor, register
from circlet.runtime.registry import execute_kernel_nothing

_HANDLE_TYPES = ("resource", "int32")


class _Variables:
    """A model's variables, with the tensors that are known to be read from or assigned to each."""

    def __init__(self, subgraphs: Sequence[Subgraph], state: State) -> None:
        self._state = state
        self.numbers: dict[str, int] = {}
        self._uses: dict[int, list[TensorSpec]] = defaultdict(list)
        for subgraph in subgraphs:
            handles: dict[int, int] = {}
            for operator in subgraph.operators:
                if operator.name == "VAR_HANDLE":
                    number = self.numbers.setdefault(_name(operator), len(self.numbers))
                    handles |= dict.fromkeys(operator.outputs, number)
                elif operator.name in ("READ_VARIABLE", "ASSIGN_VARIABLE"):
                    match (*operator.inputs, *operator.outputs):
                        case handle, value if handle in handles and value != ABSENT:
                            self._uses[handles[handle]].append(subgraph.tensors[value])
        self._names = dict(enumerate(self.numbers))
        for number, specs in self._uses.items():
            self.cell(number, specs[0])

    def cell(self, number: int, spec: TensorSpec) -> ResizableCell:
        specs = self._uses.get(number, [spec])
        return self._state.cell(("variable", number), lambda: self._create(number, specs))

    def _create(self, number: int, specs: list[TensorSpec]) -> ResizableCell:
        name = self._names.get(number, f"variable {number}").replace("\0", "/")
        # Only a constant's declared shape is sure to be right.
        spec = next((spec for spec in specs if spec.read), specs[0])
        self._state.budget.check_array(f"variable {name!r}", spec.shape, spec.dtype)
        is_shape_open = any(other.shape_signature != spec.shape for other in specs)
        zeros = initial_value(replace(spec, read=None))
        return ResizableCell(self._state, name, zeros, is_shape_open)


def configure_kernel_var_handle(op: Node, context: Context) -> None:
    op.output.make_constant(np.array(_variables(context).numbers[_name(op.operator)]))


def configure_kernel_read_variable(op: Node, context: Context) -> None:
    cell = op.prepared = _find_cell(op, context, op.output)
    if cell.is_resizable:
        op.output.is_dynamic = True
    else:
        op.output.shape = cell.array.shape


def execute_kernel_read_variable(op: Node, recorder: Recorder) -> None:
    cell = op.prepared
    if op.output.is_dynamic:
        recorder.compute(op, lambda: cell.array, [])
    else:
        recorder.copy(op.output.array, cell.array)


def configure_kernel_assign_variable(op: Node, context: Context) -> None:
    cell = _find_cell(op, context, op.inputs[1])
    cell.expect(op.inputs[1].shape)
    op.prepared = cell


def execute_kernel_assign_variable(op: Node, recorder: Recorder) -> None:
    cell, value = op.prepared, op.inputs[1].array
    if cell.is_resizable:
        recorder.call(lambda: cell.assign(value))
    else:
        recorder.copy(cell.array, value)


def _name(operator: Operator) -> str:
    parts = (getattr(operator.options, field, "") for field in ("container", "shared_name"))
    return "\0".join(parts).removeprefix("\0")


def _variables(context: Context) -> _Variables:
    environment = context.environment
    return environment.memo.remember(
        _Variables, lambda: _Variables(environment.subgraphs, environment.state)
    )


def _find_cell(op: Node, context: Context, value: Tensor) -> ResizableCell:
    handle = op.inputs[0]
    require_type(handle, _HANDLE_TYPES)
    require_one_value(handle)
    number = context.value_of(handle).item()
    require(isinstance(number, int), f"{handle} is no variable's handle")
    cell = _variables(context).cell(number, value.spec)
    if cell.array.dtype != value.dtype:
        held = "string" if cell.array.dtype == object else cell.array.dtype
        raise DeclarationError(f"{value} is {value.type}, but variable {cell.name!r} is {held}")
    return cell


register(
    "VAR_HANDLE",
    configure_kernel_var_handle,
    execute_kernel_nothing,
    types=_HANDLE_TYPES,
    typed_by=None,
    inputs=0,
    options="VarHandleOptions",
)
register(
    "READ_VARIABLE",
    configure_kernel_read_variable,
    execute_kernel_read_variable,
    types=ANY,
    typed_by=None,
    is_pure=False,
)
register(
    "ASSIGN_VARIABLE",
    configure_kernel_assign_variable,
    execute_kernel_assign_variable,
    types=ANY,
    typed_by=1,
    inputs=2,
    outputs=0,
    is_pure=False,
)
