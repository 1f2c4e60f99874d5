"""DYNAMIC_UPDATE_SLICE. The start is clamped, so that the update always fits."""

import numpy as np

from circlet.kernels.checks import require, require_same_type, require_shape, require_type
from circlet.kernels.element_types import ANY, INDICES
from circlet.kernels.movement.views import part_of
from circlet.native.routines.window_copy import window_call
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_dynamic_update_slice(op: Node, context: Context) -> None:
    source, update, starts = op.inputs
    require_same_type(source, update, op.output)
    require_type(starts, INDICES)
    require_shape(starts, (source.rank,))
    require(
        update.rank == source.rank and all(np.less_equal(update.shape, source.shape)),
        f"an update of shape {list(update.shape)} does not fit in {list(source.shape)}",
    )
    op.output.shape = source.shape
    context.overwrite(op.output, source)


def execute_kernel_dynamic_update_slice(op: Node, recorder: Recorder) -> None:
    source, update, starts = (tensor.array for tensor in op.inputs)
    result = op.output.array

    def window() -> np.ndarray:
        index = []
        for start, length, size in zip(starts.tolist(), result.shape, update.shape, strict=True):
            first = min(max(start, 0), length - size)
            index.append(slice(first, first + size))
        return part_of(result, index)

    recorder.copy(result, source)
    if op.inputs[2].is_constant:
        recorder.copy(window(), update)
    elif result.dtype.hasobject:
        recorder.call(lambda: np.copyto(window(), update))
    elif update.size:
        recorder.launch(window_call(recorder.budget, result, update, starts, "clamp", True))


register(
    "DYNAMIC_UPDATE_SLICE",
    configure_kernel_dynamic_update_slice,
    execute_kernel_dynamic_update_slice,
    types=ANY,
    inputs=3,
)
