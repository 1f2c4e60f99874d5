"""SET_ITEM, an internal operator: a list, with the rows of an item in place of one of its own."""

import numpy as np

from circlet.kernels.checks import require, require_least_rank, require_one_value, require_type
from circlet.kernels.element_types import INDICES
from circlet.native.routines.window_copy import window_call
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_set_item(op: Node, context: Context) -> None:
    items, index, item = op.inputs
    require_least_rank(items, 1)
    require_type(index, INDICES)
    require_one_value(index)
    require(
        item.rank == items.rank and item.shape[1:] == items.shape[1:],
        f"{item} has shape {list(item.shape)}, which differs from {list(items.shape)} "
        f"in more than axis 0",
    )
    require(items.shape[0], f"{items} is an empty list, so no item of it can be set")
    op.output.shape = (items.shape[0] - 1 + item.shape[0], *items.shape[1:])
    if op.output.shape == items.shape:
        context.overwrite(op.output, items)


def execute_kernel_set_item(op: Node, recorder: Recorder) -> None:
    set_item(recorder, op.output.array, *(tensor.array for tensor in op.inputs))


def set_item(
    recorder: Recorder, result: np.ndarray, items: np.ndarray, index: np.ndarray, item: np.ndarray
) -> None:
    def explain() -> str:
        return f"the index {index.item()} is outside a list of {len(items)}"

    def splice() -> None:
        first = index.item()
        require(0 <= first < len(items), explain())
        stop = first + len(item)
        result[:first], result[first:stop], result[stop:] = items[:first], item, items[first + 1 :]

    if result.shape != items.shape or result.dtype.hasobject:
        recorder.call(splice)
    else:
        recorder.copy(result, items)
        recorder.launch(
            window_call(recorder.budget, result, item, index, "check", is_update=True),
            explain,
        )


register("SET_ITEM", configure_kernel_set_item, execute_kernel_set_item, inputs=3, is_internal=True)
