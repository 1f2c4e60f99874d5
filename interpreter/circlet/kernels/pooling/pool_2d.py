"""AVERAGE_POOL_2D, MAX_POOL_2D and L2_POOL_2D. They work on stored values and never rescale."""

import numpy as np

from circlet.kernels.activation import finish_activation, stored_range
from circlet.kernels.checks import require_rank, require_same_type
from circlet.kernels.element_types import FLOAT32, QUANTIZED
from circlet.kernels.window import Window, slide_2d
from circlet.native.routine import Call
from circlet.native.routines.pool import Pool, pool_lanes
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_pool_2d(op: Node, context: Context) -> None:
    source, options = op.inputs[0], op.options
    require_same_type(source, op.output)
    require_rank(source, 4)
    down, across = slide_2d(source.shape, (options.filter_height, options.filter_width), options)
    op.output.shape = source.shape[0], down.outputs, across.outputs, source.shape[3]
    limits = np.array(stored_range(op.output, options.fused_activation_function), source.dtype)
    op.prepared = down, across, limits


def execute_kernel_pool_2d(op: Node, recorder: Recorder) -> None:
    (down, across, limits), source, target = op.prepared, op.inputs[0].array, op.output.array
    taps = min(down.taps, down.size) * min(across.taps, across.size)
    sum_dtype = None if op.name == "MAX_POOL_2D" else _sum_dtype(source.dtype, taps)
    record = Pool.Record(
        source=source,
        height=down.size,
        width=across.size,
        channel_count=source.shape[3],
        row_ranges=_tap_ranges(down),
        column_ranges=_tap_ranges(across),
        limits=limits,
        target=target,
        target_height=down.outputs,
        target_width=across.outputs,
    )
    lanes = pool_lanes(source.shape[3], sum_dtype or source.dtype.name)
    routine = Pool(source.dtype.name, sum_dtype, lanes, op.name == "L2_POOL_2D")
    recorder.launch(Call(routine, record, len(target) * down.outputs, target.size * taps // 8))
    finish_activation(recorder, op.output, op.options.fused_activation_function)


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
