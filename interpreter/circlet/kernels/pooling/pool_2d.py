"""AVERAGE_POOL_2D, MAX_POOL_2D and L2_POOL_2D. They work on stored values and never rescale."""

import numpy as np

from circlet.kernels.activation import finish_activation, stored_range
from circlet.kernels.checks import require_rank, require_same_type
from circlet.kernels.element_types import FLOAT32, QUANTIZED
from circlet.kernels.window import Window, pointwise, slide_2d, with_padding
from circlet.native.routine import Call
from circlet.native.routines.pool import Pool, pool_lanes
from circlet.native.routines.row_pieces import cut_row
from circlet.native.routines.turns import call_count, in_turns
from circlet.runtime import Context, Node, Recorder, register

_TAP_COST = 4  # a tap is up to four vectors, and waits for the tap before it
_WINDOW_COST = 3  # to start and finish one, in taps


def configure_kernel_pool_2d(op: Node, context: Context) -> None:
    source, options = op.inputs[0], op.options
    require_same_type(source, op.output)
    require_rank(source, 4)
    down, across = slide_2d(source.shape, (options.filter_height, options.filter_width), options)
    op.output.shape = source.shape[0], down.outputs, across.outputs, source.shape[3]
    is_symmetric = context.arithmetic(op, source, op.output).is_symmetric
    limits = stored_range(op.output, options.fused_activation_function, is_symmetric)
    op.prepared = (down, across), np.array(limits, source.dtype)
    if op.name == "MAX_POOL_2D" and options.padding == "VALID":
        op.accepts = frozenset({"padding"})


def execute_kernel_pool_2d(op: Node, recorder: Recorder) -> None:
    windows, limits = op.prepared
    down, across = with_padding(op, windows)
    pool(recorder, op.name, op.inputs[0].array, op.output.array, down, across, limits)
    finish_activation(recorder, op.output, op.options.fused_activation_function)


def pool(
    recorder: Recorder,
    name: str,
    source: np.ndarray,
    target: np.ndarray,
    down: Window,
    across: Window,
    limits: np.ndarray,
) -> None:
    """What the builtin of that name does."""
    if name == "MAX_POOL_2D" and _is_cheaper_by_axis(down, across):
        columns = recorder.scratch((len(source), down.outputs, *source.shape[2:]), source.dtype)
        whole_rows = source.reshape(len(source), down.size, 1, -1)
        _launch(recorder, name, whole_rows, columns, down, pointwise(1), limits)
        source, down = columns, pointwise(down.outputs)
    _launch(recorder, name, source, target, down, across, limits)


def _is_cheaper_by_axis(down: Window, across: Window) -> bool:
    """A window's maximum is that of its columns' maxima, which overlapping windows share."""
    height, width = _taps_inside(down), _taps_inside(across)
    by_axis = (height + _WINDOW_COST) * across.size + width * across.outputs
    return by_axis < height * width * across.outputs


def _launch(
    recorder: Recorder,
    name: str,
    source: np.ndarray,
    target: np.ndarray,
    down: Window,
    across: Window,
    limits: np.ndarray,
) -> None:
    channels, taps = source.shape[3], _taps_inside(down) * _taps_inside(across)
    sum_dtype = None if name == "MAX_POOL_2D" else _sum_dtype(source.dtype, taps)
    lanes = pool_lanes(channels, sum_dtype or source.dtype.name)
    pixel_cost = -(-channels // lanes) * (taps + _WINDOW_COST) * _TAP_COST
    piece, pieces = cut_row(across.outputs, pixel_cost)
    record = Pool.Record(
        source=source,
        height=down.size,
        width=across.size,
        channel_count=channels,
        row_ranges=_tap_ranges(down),
        column_ranges=_tap_ranges(across),
        limits=limits,
        target=target,
        target_height=down.outputs,
        target_width=across.outputs,
        piece=piece,
    )
    variant = source.dtype.name, sum_dtype, lanes, name == "L2_POOL_2D"
    rows = len(source) * down.outputs
    call = Call(Pool(*variant), record, rows * pieces, rows * across.outputs * pixel_cost)
    if call_count(call) == 1:
        recorder.launch(call)
        return
    shape = rows, across.outputs, channels + -channels % lanes
    record = record._replace(carried=recorder.scratch(shape, sum_dtype or source.dtype))
    call = call._replace(routine=Pool(*variant, is_in_turns=True), record=record)
    for part in in_turns(recorder.budget, call, taps):
        recorder.launch(part)


def _taps_inside(window: Window) -> int:
    return min(window.taps, window.size)


def _tap_ranges(window: Window) -> np.ndarray:
    """Each window's (start, stop) inside the image."""
    starts = np.arange(window.outputs, dtype=np.int64) * window.stride - window.before
    return np.clip(np.stack([starts, starts + window.taps], 1), 0, window.size)


def _sum_dtype(dtype: np.dtype, taps: int) -> str:
    if dtype.kind == "f":
        return "float32"
    return "int32" if taps * 256**dtype.itemsize < 2**31 else "int64"


for _name in ("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"):
    register(
        _name,
        configure_kernel_pool_2d,
        execute_kernel_pool_2d,
        types=FLOAT32 if _name == "L2_POOL_2D" else (*FLOAT32, *QUANTIZED),
        options="Pool2DOptions",
    )
