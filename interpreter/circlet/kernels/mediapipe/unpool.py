"""MaxUnpooling2D. MediaPipe's float32 places number a window's taps. In the form among LiteRT's
perception operators they are int32, and number the elements of the output image.
"""

import math

import numpy as np

from circlet.errors import DeclarationError
from circlet.kernels.checks import require_rank, require_same_type, require_shape, require_type
from circlet.kernels.element_types import FLOAT32
from circlet.kernels.mediapipe.structures import PoolOptions, pool_options
from circlet.native.memory import grid_offsets
from circlet.native.routine import LARGEST_ITEM, Call
from circlet.native.routines.argmax_pool import Unpool
from circlet.runtime import Context, Node, Recorder, register

_VALUE_COST = 8


def configure_kernel_max_unpooling_2d(op: Node, context: Context) -> None:
    (source, places), options = op.inputs, pool_options(op.operator)
    require_same_type(source, op.output)
    require_type(places, ("float32", "int32"))
    require_rank(source, 4)
    require_shape(places, source.shape)
    axes = list(zip(source.shape[1:3], options.taps, options.strides, strict=True))
    if places.type == "float32":
        if any(stride > taps for _, taps, stride in axes):
            raise DeclarationError(
                f"the strides are {list(options.strides)}, expected at most the filter's size"
            )
        sizes = [size * taps for size, taps, _ in axes]
    elif options.padding == "SAME":
        sizes = [size * stride for size, _, stride in axes]
    else:
        sizes = [(size - 1) * stride + taps for size, taps, stride in axes]
    op.output.shape = source.shape[0], *sizes, source.shape[3]
    op.prepared = options


def execute_kernel_max_unpooling_2d(op: Node, recorder: Recorder) -> None:
    (source, places), target = (tensor.array for tensor in op.inputs), op.output.array
    batch, height, width, channels = source.shape
    pixels, size = height * width, math.prod(target.shape[1:])
    corners, taps = _offsets(op, recorder, op.prepared) if places.dtype.kind == "f" else (None,) * 2
    count = size if taps is None else len(taps)

    def explain() -> str:
        faulty = places[~((places >= 0) & (places < count))]
        return f"the index {faulty[0]!s} is out of range for {count} places"

    recorder.copy(target, np.zeros((), np.float32))
    step = max(LARGEST_ITEM // (channels * _VALUE_COST), 1)
    for start in range(0, pixels, step):
        stop = min(start + step, pixels)
        record = Unpool.Record(
            source, places, target, corners, taps, count, pixels, channels, size, start, stop
        )
        cost = batch * (stop - start) * channels * _VALUE_COST
        recorder.launch(Call(Unpool(places.dtype.name), record, batch, cost), explain)


def _offsets(op: Node, recorder: Recorder, options: PoolOptions) -> tuple[np.ndarray, np.ndarray]:
    """In the output image: of each window, and of each tap in a window."""
    _, _, width, channels = op.output.shape
    down, across = options.strides
    steps = down * width * channels, across * channels
    return (
        grid_offsets(recorder.budget, op.inputs[0].shape[1:3], steps),
        grid_offsets(recorder.budget, options.taps, (width * channels, channels)),
    )


register(
    "MaxUnpooling2D",
    configure_kernel_max_unpooling_2d,
    execute_kernel_max_unpooling_2d,
    types=FLOAT32,
    inputs=2,
)
