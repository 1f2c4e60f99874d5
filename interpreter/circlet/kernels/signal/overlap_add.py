"""SignalOverlapAdd: sums overlapping frames back into a stream."""

from circlet.kernels.carried import carried
from circlet.kernels.checks import require, require_least_rank, require_same_type
from circlet.kernels.option_map import OptionMap
from circlet.native.routine import Call
from circlet.native.routines.streams import OverlapAdd
from circlet.runtime import Context, Node, Recorder, register

_CALL_SAMPLES = 2**22  # a channel's frames depend on each other, so a long one takes several calls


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
    if frames.size == 0:
        return
    frames, target = frames.reshape(-1, count, size), target.reshape(-1, count, step)
    most = max(_CALL_SAMPLES // size, 1)
    for first in range(0, count, most):
        part, sums = frames[:, first : first + most], target[:, first : first + most]
        record = OverlapAdd.Record(part, pending, sums, count, part.shape[1], size, step)
        cost = part.size // size * (20 + size // 4)
        recorder.launch(Call(OverlapAdd(frames.dtype.name), record, len(part), cost))


register(
    "SignalOverlapAdd",
    configure_kernel_overlap_add,
    execute_kernel_overlap_add,
    types=["int16", "float32"],
    is_pure=False,
)
