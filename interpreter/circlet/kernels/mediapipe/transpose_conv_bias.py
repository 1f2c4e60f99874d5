"""Convolution2DTransposeBias: TRANSPOSE_CONV from before that had a bias, with no shape operand."""

import numpy as np

from circlet.kernels.checks import require_rank, require_type
from circlet.kernels.delegation import configure_builtin, stand_in
from circlet.kernels.element_types import FLOAT32
from circlet.kernels.linear.transpose_conv import execute_kernel_transpose_conv
from circlet.kernels.mediapipe.structures import padding_and_strides
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_transpose_conv_bias(op: Node, context: Context) -> None:
    source, weights, bias = op.inputs
    for tensor in (source, weights):
        require_rank(tensor, 4)
    for tensor in (weights, bias):
        require_type(tensor, FLOAT32)
    padding, strides = padding_and_strides(op.operator)
    sizes = (
        _output_size(op, axis, weights.shape[axis], stride, padding)
        for axis, stride in zip((1, 2), strides, strict=True)
    )
    shape = np.array([source.shape[0], *sizes, weights.shape[0]], np.int64)
    inputs = [stand_in(op.output, (4,), shape.copy, "int64"), weights, source, bias]
    fields = {"padding": padding, "stride_h": strides[0], "stride_w": strides[1]}
    op.prepared = configure_builtin(op, context, "TRANSPOSE_CONV", inputs, fields)


def execute_kernel_transpose_conv_bias(op: Node, recorder: Recorder) -> None:
    execute_kernel_transpose_conv(op.prepared, recorder)


def _output_size(op: Node, axis: int, taps: int, stride: int, padding: str) -> int:
    """Several sizes convolve to the input's. LiteRT takes the file's; MediaPipe has a formula."""
    source, declared = op.inputs[0], op.output.spec.shape
    last = source.shape[axis] - 1
    least = last * stride + (1 if padding == "SAME" else taps)
    is_as_declared = len(declared) == 4 and source.shape[1:] == source.spec.shape[1:]
    if is_as_declared and least <= declared[axis] < least + stride:
        return declared[axis]
    return least + (min(taps - 1, last % stride) if padding == "SAME" else 0)


register(
    "Convolution2DTransposeBias",
    configure_kernel_transpose_conv_bias,
    execute_kernel_transpose_conv_bias,
    types=FLOAT32,
    inputs=3,
)
