"""SignalOverlapAdd: sums overlapping frames back into a stream."""

import numpy as np

from circlet.kernels.carried import carried
from circlet.kernels.checks import require, require_least_rank, require_same_type
from circlet.kernels.option_map import OptionMap
from circlet.native.rounding import saturate_16
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_overlap_add(op: Node, context: Context) -> None:
    (source,) = op.inputs
    require_same_type(source, op.output)
    require_least_rank(source, 2)
    *channels, count, size = source.shape
    step = op.prepared = OptionMap(op.operator).integer("frame_step", 1)
    require(step <= size, f"frame_step is {step}, but a frame has only {size} samples")
    op.output.shape = (*channels, count * step)


def execute_kernel_overlap_add(op: Node, recorder: Recorder) -> None:
    step, frames, target = op.prepared, op.inputs[0].array, op.output.array
    *channels, count, size = frames.shape
    pending = carried(op, recorder, "pending sums", (*channels, size - step), frames.dtype)
    add = _add_saturating if frames.dtype == np.int16 else np.add

    def overlap_add() -> None:
        for index in range(count):
            sums = frames[..., index, :].copy()
            sums[..., :-step] = add(sums[..., :-step], pending)
            target[..., index * step : (index + 1) * step] = sums[..., :step]
            pending[...] = sums[..., step:]

    if frames.size:
        recorder.call(overlap_add)


def _add_saturating(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return saturate_16(np.add(left, right, dtype=np.int32))


register(
    "SignalOverlapAdd",
    configure_kernel_overlap_add,
    execute_kernel_overlap_add,
    types=["int16", "float32"],
    is_pure=False,
)
