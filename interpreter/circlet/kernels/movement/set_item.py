"""SET_ITEM, an internal operator: a list, with the rows of an item in place of one of its own."""

from functools import partial

import numpy as np

from circlet.kernels.checks import require, require_one_value, require_rank
from circlet.native.routines.window_copy import window_call
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_set_item(op: Node, context: Context) -> None:
    items, index, item = op.inputs
    require_rank(items, op.attributes["rank"])
    require_one_value(index)
    require(
        item.rank == items.rank and item.shape[1:] == items.shape[1:],
        f"{item} has shape {list(item.shape)}, which differs from {list(items.shape)} "
        f"in more than axis 0",
    )
    require(items.shape[0], f"{items} is an empty list, so no item of it can be set")
    op.output.shape = (items.shape[0] - 1 + item.shape[0], *items.shape[1:])
    if not op.output.size:
        op.output.is_dynamic = True  # or it would not run, and no one would check the index
    elif op.output.shape == items.shape:
        context.overwrite(op.output, items)


def execute_kernel_set_item(op: Node, recorder: Recorder) -> None:
    items, index, item = (tensor.array for tensor in op.inputs)
    if op.output.is_dynamic or op.output.shape != items.shape or items.dtype.hasobject:
        recorder.compute(op, _spliced)
    else:
        recorder.copy(op.output.array, items)
        set_item(recorder, op.output.array, index, item)


def set_item(recorder: Recorder, items: np.ndarray, index: np.ndarray, item: np.ndarray) -> None:
    """In place, for an item of one row."""
    call = window_call(recorder.budget, items, item, index, "check", is_update=True)
    recorder.launch(call, partial(_outside, index, items))


def _spliced(items: np.ndarray, index: np.ndarray, item: np.ndarray) -> np.ndarray:
    place = index.item()
    require(0 <= place < len(items), _outside(index, items))
    return np.concatenate([items[:place], item, items[place + 1 :]])


def _outside(index: np.ndarray, items: np.ndarray) -> str:
    return f"the index {index.item()} is outside a list of {len(items)}"


register("SET_ITEM", configure_kernel_set_item, execute_kernel_set_item, inputs=3, is_internal=True)
