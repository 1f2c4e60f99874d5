"""Circle's ROPE: rotary position embedding."""

import numpy as np

from circlet.errors import UnsupportedError
from circlet.kernels.checks import broadcast_shape, require, require_same_type
from circlet.kernels.element_types import FLOAT32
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
    recorder.compute(op, rotate)


def rotate(values: np.ndarray, sine: np.ndarray, cosine: np.ndarray) -> np.ndarray:
    """Each value of the last axis turns together with its twin in the other half."""
    first, second = np.split(values, 2, axis=-1)
    return values * cosine + np.concatenate([-second, first], axis=-1) * sine


register(
    "ROPE",
    configure_kernel_rope,
    execute_kernel_rope,
    types=FLOAT32,
    inputs=3,
    options="RoPEOptions",
)
