"""Float activations with int8 weights: each run quantises its input and multiplies integers."""

from collections.abc import Callable

import numpy as np

from circlet.kernels.activation import float_limits
from circlet.kernels.linear.convolve import convolve
from circlet.kernels.linear.formats import float_scaling, raw_scaling
from circlet.kernels.linear.layer import Coding, Hybrid, Weights, row_grid
from circlet.kernels.linear.narrow import multiply_narrow
from circlet.kernels.window import Window
from circlet.native.codegen.backends import instruction_set
from circlet.native.memory import aligned
from circlet.native.routine import Call
from circlet.native.routines.hybrid import DequantizeSums, QuantizeImages
from circlet.runtime import Node, Recorder


def multiply_hybrid(
    op: Node,
    recorder: Recorder,
    source: np.ndarray,
    target: np.ndarray,
    weights: Weights,
    scales: np.ndarray,
    is_asymmetric: bool,
) -> None:
    """target [rows, channels] from source [rows, depth], each row quantised by its own range.

    Rows may lie apart, and there may be batches as for `multiply`.
    The weights are int8, and their bias is float.
    """
    coding = Coding(8, np.resize(scales, weights.shape[0]), row_grid(is_asymmetric))
    narrow = weights._replace(coding=coding)
    multiply_narrow(op, recorder, source, target, narrow, float_scaling())


def convolve_hybrid(
    op: Node,
    recorder: Recorder,
    source: np.ndarray,
    target: np.ndarray,
    weights: Weights,
    hybrid: Hybrid,
    windows: tuple[Window, Window],
    plan: Callable[..., None] = convolve,
) -> None:
    """Like `plan`, with each image quantised by its own range."""
    steps, parameters = _quantize(recorder, source, windows, hybrid.is_asymmetric)
    padded = tuple(window._replace(size=window.padded_size, before=0) for window in windows)
    sums = recorder.scratch(target.shape, np.int32)
    plan(op, recorder, steps, sums, weights._replace(bias=None), raw_scaling("int32"), padded)
    _dequantize(op, recorder, sums, parameters, target, weights, hybrid)


def _quantize(
    recorder: Recorder, source: np.ndarray, windows: tuple[Window, Window], is_asymmetric: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Padded images in the type that the product reads, and the parameters of each."""
    (down, across), (images, height, width, depth) = windows, source.shape
    dtype = instruction_set().code.dot_dtype or "int16"
    steps = recorder.scratch((images, down.padded_size, across.padded_size, depth), dtype)
    parameters = recorder.scratch((images, 2), np.int32)
    if across.padded_size == width:
        height, width = 1, height * width
    record = QuantizeImages.Record(
        source=source,
        source_stride=source.strides[0],
        height=height,
        length=width * depth,
        target=steps,
        target_size=steps[0].size,
        target_length=across.padded_size * depth,
        start=(down.before * across.padded_size + across.before) * depth,
        parameters=parameters,
    )
    cost = 60 * images + steps.size * 3 // 4
    recorder.launch(Call(QuantizeImages(dtype, is_asymmetric), record, images, cost))
    return steps, parameters


def _dequantize(
    op: Node,
    recorder: Recorder,
    sums: np.ndarray,
    parameters: np.ndarray,
    target: np.ndarray,
    weights: Weights,
    hybrid: Hybrid,
) -> None:
    channels = target.shape[-1]
    target = target.reshape(-1, channels, copy=False)
    pixels = len(target)

    def constants() -> list[np.ndarray]:
        return [
            aligned(weights.centred("int16").sum((1, 2, 3)), np.int32),
            aligned(np.broadcast_to(hybrid.scales, weights.shape[0]), np.float32),
            aligned(weights.folded_bias(0), np.float32),
        ]

    totals, scales, bias = recorder.derive(op, (weights.key, "hybrid"), weights.tensors, constants)
    record = DequantizeSums.Record(
        sums=sums,
        parameters=parameters,
        image_pixels=pixels // len(parameters),
        channel_count=channels,
        totals=totals,
        scales=scales,
        bias=bias,
        limits=float_limits(hybrid.activation),
        target=target,
        target_stride=target.strides[0],
    )
    recorder.launch(Call(DequantizeSums(), record, pixels, pixels * channels // 2))
