"""Max pooling that also says where each maximum was: TensorFlow's, and MediaPipe's.

ONE and LiteRT's perception operators have TensorFlow's under its plain name.
"""

from collections.abc import Sequence

import numpy as np

from circlet.kernels.activation import float_limits, stored_range
from circlet.kernels.checks import require_rank, require_same_type, require_type
from circlet.kernels.element_types import FLOAT32, INDICES, QUANTIZED
from circlet.kernels.mediapipe.structures import pool_options
from circlet.kernels.option_map import OptionMap
from circlet.kernels.window import Window, slide, slide_by_attributes
from circlet.native.routine import Call
from circlet.native.routines.argmax_pool import ArgmaxPool
from circlet.native.routines.row_pieces import cut_row
from circlet.runtime import Context, Node, Recorder, register

_TAP_COST = 4


def configure_kernel_max_pool_with_argmax(op: Node, context: Context) -> None:
    source, attributes = op.inputs[0], OptionMap(op.operator)
    require_rank(source, 4)
    require_type(op.outputs[1], INDICES)
    limits = np.array(stored_range(op.output, "NONE"), op.output.dtype)
    windows = slide_by_attributes(source.shape, attributes)
    _configure(op, windows, limits, attributes.flag("include_batch_in_index"))


def configure_kernel_max_pooling_with_argmax_2d(op: Node, context: Context) -> None:
    source, options = op.inputs[0], pool_options(op.operator)
    require_rank(source, 4)
    require_type(op.outputs[1], FLOAT32)
    axes = zip(source.shape[1:3], options.taps, options.strides, strict=True)
    windows = [slide(*axis, 1, options.padding) for axis in axes]
    _configure(op, windows, float_limits(options.activation), counts_batch=False)


def execute_kernel_argmax_pool(op: Node, recorder: Recorder) -> None:
    (down, across), limits, counts_batch = op.prepared
    source, (target, places) = op.inputs[0].array, (output.array for output in op.outputs)
    channels, rows = source.shape[3], len(source) * down.outputs
    taps = min(down.taps, down.size) * min(across.taps, across.size)
    pixel_cost = -(-channels // 8) * (taps + 2) * _TAP_COST
    piece, pieces = cut_row(across.outputs, pixel_cost)
    record = ArgmaxPool.Record(
        source=source,
        target=target,
        places=places,
        limits=limits,
        down=np.array(down, np.int64),
        across=np.array(across, np.int64),
        channel_count=channels,
        image_places=source[0].size * counts_batch,
        piece=piece,
    )
    routine = ArgmaxPool(source.dtype.name, places.dtype.name)
    recorder.launch(Call(routine, record, rows * pieces, rows * across.outputs * pixel_cost))


def _configure(op: Node, windows: Sequence[Window], limits: np.ndarray, counts_batch: bool) -> None:
    source = op.inputs[0]
    require_same_type(source, op.output)
    for output in op.outputs:
        output.shape = source.shape[0], *(window.outputs for window in windows), source.shape[3]
    op.prepared = windows, limits, counts_batch


for _name in ("FlexMaxPoolWithArgmax", "MaxPoolWithArgmax"):
    register(
        _name,
        configure_kernel_max_pool_with_argmax,
        execute_kernel_argmax_pool,
        types=(*FLOAT32, "float64", *QUANTIZED, *INDICES),
        outputs=2,
    )
register(
    "MaxPoolingWithArgmax2D",
    configure_kernel_max_pooling_with_argmax_2d,
    execute_kernel_argmax_pool,
    types=FLOAT32,
    outputs=2,
)
