"""Runs cells over a sequence: the input's product for all steps at once, then a loop."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from circlet.errors import DeclarationError
from circlet.kernels.checks import require_rank, require_same_type, require_shape
from circlet.kernels.recurrent.cell import Cell, check_shapes
from circlet.kernels.recurrent.state import require_state, state_rows
from circlet.native.routines.window_copy import window_call
from circlet.runtime import Context, Node, Recorder, Tensor


class Recurrence(NamedTuple):
    driven: np.ndarray  # what the source adds to the gates, with a row for each of its own
    step: Callable[[np.ndarray], None]  # records one step, given that step's rows of `driven`
    latest: np.ndarray  # where a step leaves its output, [batch, width]


class TimeAxis(NamedTuple):
    cells: Sequence[Cell]
    steps: int
    batch: int
    is_time_major: bool
    recur: Callable[[Node, Recorder, Cell], Recurrence]

    def by_time(self, array: np.ndarray) -> np.ndarray:
        """A view [steps, batch, values] of an array that is ordered like the source."""
        if self.is_time_major:
            return array.reshape(self.steps, self.batch, array.shape[-1])
        return array.reshape(self.batch, self.steps, array.shape[-1]).swapaxes(0, 1)


def measure(source: Tensor, is_time_major: bool | None) -> tuple[int, int]:
    """Steps and batch. None is for an operator that takes a single step."""
    require_rank(source, 2 if is_time_major is None else 3)
    if is_time_major is None:
        return 1, source.shape[0]
    first, second, _ = source.shape
    return (first, second) if is_time_major else (second, first)


def configure_cells(
    op: Node,
    context: Context,
    cells: Sequence[Cell],
    is_time_major: bool | None,
    recur: Callable[[Node, Recorder, Cell], Recurrence],
) -> None:
    """The cells' outputs lie side by side if `merge_outputs` is set."""
    source = cells[0].source
    steps, batch = measure(source, is_time_major)
    for cell in cells:
        require_rank(cell.source, source.rank)
        require_shape(cell.source, (*source.shape[:-1], cell.source.shape[-1]))
        require_same_type(source, cell.source, cell.hidden, *op.outputs)
        check_shapes(cell)
        require_state(op, context, cell.hidden, batch, cell.width)
        if cell.memory is not None:
            require_state(op, context, cell.memory, batch, cell.units)
    widths = [cell.width for cell in cells]
    if len(cells) > 1 and op.options.merge_outputs:
        widths = [sum(widths)]
    require_output_count(op, len(widths))
    for output, width in zip(op.outputs, widths, strict=True):
        output.shape = (*source.shape[:-1], width)
    op.prepared = TimeAxis(cells, steps, batch, bool(is_time_major), recur)


def require_output_count(op: Node, count: int) -> None:
    if len(op.outputs) != count:
        raise DeclarationError(f"the number of outputs is {len(op.outputs)}, expected {count}")


def execute_kernel_recurrent(op: Node, recorder: Recorder) -> None:
    time_axis: TimeAxis = op.prepared
    targets = [time_axis.by_time(output.array) for output in op.outputs]
    if len(targets) < len(time_axis.cells):
        targets = np.split(targets[0], [time_axis.cells[0].width], axis=2)
    for cell, target in zip(time_axis.cells, targets, strict=True):
        if target.size:
            run_steps(op, recorder, cell, target)


def run_steps(op: Node, recorder: Recorder, cell: Cell, target: np.ndarray) -> None:
    """`target` is [steps, batch, width]. The plan's size does not depend on the steps."""
    driven, step, latest = op.prepared.recur(op, recorder, cell)
    source = op.prepared.by_time(driven)
    if len(source) == 1:
        step(driven)
        recorder.copy(target[0], latest)
        return
    if cell.is_backward:
        source, target = source[::-1], target[::-1]
    current = recorder.scratch(source.shape[1:], source.dtype)

    def record_turn(turn: np.ndarray) -> None:
        budget = recorder.budget
        recorder.launch(window_call(budget, source, current[None], turn, "clamp", False))
        step(current)
        recorder.launch(window_call(budget, target, latest[None], turn, "clamp", True))

    recorder.repeat(len(source), record_turn)


def rows_of(source: Tensor) -> np.ndarray:
    return source.array.reshape(math.prod(source.shape[:-1]), source.shape[-1])


def lstm_states(op: Node, recorder: Recorder, cell: Cell) -> tuple[np.ndarray, np.ndarray]:
    """The last output and the cell state, to be updated in place."""
    batch = op.prepared.batch
    hidden = state_rows(op, recorder, cell.hidden, batch, cell.width)
    return hidden, state_rows(op, recorder, cell.cell_state, batch, cell.units)
