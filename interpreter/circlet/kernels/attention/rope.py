"""Circle's ROPE: rotary position embedding."""

import numpy as np

from circlet.errors import UnsupportedError
from circlet.kernels.checks import broadcast_shape, require, require_same_type
from circlet.kernels.element_types import FLOAT32
from circlet.kernels.linear.strided import find_offsets
from circlet.native.routine import Call
from circlet.native.routines.rotate import Rotate
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_rope(op: Node, context: Context) -> None:
    source, *tables = op.inputs
    if op.options.mode != "GPT_NEOX":
        raise UnsupportedError(f"the mode is {op.options.mode}; only GPT_NEOX's tables are defined")
    require_same_type(*op.inputs, op.output)
    shape = list(source.shape)
    require(shape and shape[-1] % 2 == 0, f"{source} has shape {shape}, expected an even last axis")
    for table in tables:
        is_aligned = table.shape[-1:] == source.shape[-1:]
        require(
            is_aligned and broadcast_shape(source.shape, table.shape) == source.shape,
            f"{table} has shape {list(table.shape)}, expected rows that broadcast to {shape}",
        )
    op.output.shape = source.shape


def execute_kernel_rope(op: Node, recorder: Recorder) -> None:
    rotate(recorder, op.output.array, *(tensor.array for tensor in op.inputs))


def rotate(recorder: Recorder, target: np.ndarray, source: np.ndarray, *tables: np.ndarray) -> None:
    """The tables are the sines and the cosines. All have contiguous rows."""
    sines, cosines = (np.broadcast_to(table, source.shape) for table in tables)
    arrays = target, source, sines, cosines
    rows = find_offsets(recorder, arrays).rows
    record = Rotate.Record(*arrays, rows, source.shape[-1] // 2)
    recorder.launch(Call(Rotate(), record, len(rows), 8 * len(rows) + source.size // 2))


register(
    "ROPE",
    configure_kernel_rope,
    execute_kernel_rope,
    types=FLOAT32,
    inputs=3,
    options="RoPEOptions",
)
