"""SignalFramer: cuts a stream into overlapping frames, and says whether they are all complete."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from circlet.errors import DeclarationError
from circlet.kernels.carried import carried
from circlet.kernels.checks import require, require_same_type, require_type
from circlet.kernels.option_map import OptionMap
from circlet.kernels.signal.stream import extend_stream, last_length
from circlet.native.routine import Call
from circlet.native.routines.streams import BlankFrames
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_framer(op: Node, context: Context) -> None:
    (source,), (frames, is_valid) = op.inputs, op.outputs
    require_same_type(source, frames)
    require_type(is_valid, ("bool",))
    options = OptionMap(op.operator)
    size, step = options.integer("frame_size", 1), options.integer("frame_step", 1)
    is_prefilled = options.flag("prefill")
    if is_prefilled and step > size:
        raise DeclarationError(f"frame_step is {step}; with prefill, expected at most {size}")
    count = last_length(source)
    require(
        count > 0 and count % step == 0,
        f"{source} has {count} samples, expected a positive multiple of frame_step {step}",
    )
    frames.shape, is_valid.shape = (*source.shape[:-1], count // step, size), ()
    op.prepared = size, step, is_prefilled


def execute_kernel_framer(op: Node, recorder: Recorder) -> None:
    size, step, is_prefilled = op.prepared
    frames, is_valid = (output.array for output in op.outputs)
    # Without prefill the first frame starts at the first sample, and so ends some steps later.
    wait = 0 if is_prefilled else (size - 1) // step
    stream = extend_stream(op, recorder, size - step if is_prefilled else wait * step)
    recorder.copy(frames, sliding_window_view(stream, size, axis=-1)[..., ::step, :])
    waiting = carried(op, recorder, "incomplete frames", frames.shape[:-2], np.int64, wait)
    record = BlankFrames.Record(frames, waiting, is_valid, waiting.size, *frames.shape[-2:])
    recorder.launch(Call(BlankFrames(), record, 1, waiting.size + frames.size // 16))


register(
    "SignalFramer",
    configure_kernel_framer,
    execute_kernel_framer,
    types=["int16"],
    outputs=2,
    is_pure=False,
)
