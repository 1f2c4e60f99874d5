"""A layer in any number format: from an operator's tensors to the planner that suits it.

The planners for integer weights on floats are slow to import, so they wait until they are needed.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from circlet.kernels.halves import convert_halves
from circlet.kernels.linear.convolve import convolve, multiply
from circlet.kernels.linear.convolve_depthwise import convolve_depthwise
from circlet.kernels.linear.formats import (
    describe_weights,
    float_scaling,
    is_by_channel,
    layer_scaling,
)
from circlet.kernels.linear.layer import Coding, Hybrid, Scaling, Weights, row_grid
from circlet.kernels.window import Window
from circlet.model.element_types import PACKED_BITS
from circlet.runtime import Context, Node, Recorder, Tensor

_FLOAT32 = np.dtype(np.float32)


class WeightLayout(NamedTuple):
    """How an operator holds its weights. The fields are those of `describe_weights`."""

    weights: Tensor
    bias: Tensor | None
    shape: tuple[int, ...]
    axis: int = 0  # of the output channels, as stored
    arrange: Callable[[np.ndarray], np.ndarray] = np.asarray
    keeps_signed_zero_point: bool = False


class Layer(NamedTuple):
    weights: Weights
    scaling: Scaling | Hybrid


def describe_layer(
    op: Node,
    context: Context,
    source: Tensor,
    layout: WeightLayout,
    activation: str,
    is_asymmetric: bool = True,
) -> Layer:
    """`is_asymmetric` is for a hybrid layer's source."""
    tensor, bias, shape, axis, arrange, keeps_zero_point = layout
    if source.dtype.kind == "f" and tensor.dtype.kind != "f":
        is_hybrid = _is_hybrid(op, context, source, tensor)
        return _with_float_source(layout, activation, is_hybrid, is_asymmetric)
    weights = describe_weights(tensor, bias, shape, arrange, keeps_zero_point)
    scaling = layer_scaling(op, context, source, tensor, bias, tensor.shape[axis], activation)
    factors = tuple(np.resize(factor, shape[0]) for factor in scaling.factors)
    if weights.zero_points.size > 1:  # like the factors, they start again with each batch
        weights = weights._replace(zero_points=np.resize(weights.zero_points, shape[0]))
    is_plain = tensor.dtype.kind in "iu" and arrange in (np.asarray, np.matrix_transpose)
    is_live = not tensor.is_constant and (is_plain or tensor.dtype == np.float32)
    if is_live and np.ptp(weights.zero_points) == 0 and (bias is None or context.is_fixed(bias)):
        weights = weights._replace(view=lambda: arrange(tensor.array))
    return Layer(weights, scaling._replace(factors=factors))


def describe_row_layer(
    op: Node,
    context: Context,
    source: Tensor,
    layout: WeightLayout,
    activation: str,
    is_asymmetric: bool,
) -> Layer:
    """`describe_layer` for `apply_to_rows`, where narrow weights need not be widened."""
    tensor, bias, shape, _, arrange, _ = layout
    is_mixed = source.dtype.kind == "f" and tensor.dtype.kind != "f" and source.size > 0
    is_hybrid = is_mixed and _is_hybrid(op, context, source, tensor)
    coding = _coding(layout, context.model.format, is_hybrid, is_asymmetric) if is_mixed else None
    if coding is None:
        return describe_layer(op, context, source, layout, activation, is_asymmetric)
    dtype = np.dtype(np.int8) if coding.grid else tensor.dtype
    weights = describe_weights(tensor, bias, shape, lambda values: arrange(values.view(dtype)))
    return Layer(weights._replace(dtype=dtype, coding=coding), float_scaling(activation))


def _coding(
    layout: WeightLayout, file_format: str, is_hybrid: bool, is_asymmetric: bool
) -> Coding | None:
    """None unless each scale serves a whole sum, or whole stretches of one."""
    tensor, channels = layout.weights, layout.shape[0]
    quantization, is_in_order = tensor.quantization, layout.arrange is np.asarray
    scales, zero_points = quantization.scales, quantization.zero_points
    if quantization.block_size:
        from circlet.native.routines.narrow_product import STRETCH

        is_plain = tensor.shape == tensor.spec.shape and layout.axis == tensor.rank - 2
        if quantization.block_size % STRETCH or not (is_plain and is_in_order):
            return None
        is_signed = tensor.dtype.kind == "i" and not zero_points.any()
        grid = "stretch" if is_hybrid and is_signed and file_format == "tflite" else None
    elif is_by_channel(tensor, layout.axis):
        quantization.broadcast(tensor.shape)  # refuses run-time weights that outgrow their scales
        scales, zero_points = np.resize(scales, channels), np.resize(zero_points, channels)
        grid = row_grid(is_asymmetric) if is_hybrid else None
    else:
        return None
    packed = tensor.spec.packed if is_in_order and tensor.is_constant else None
    return Coding(PACKED_BITS.get(tensor.type, 8), scales, grid, zero_points, packed)


def _with_float_source(
    layout: WeightLayout, activation: str, is_hybrid: bool, is_asymmetric: bool
) -> Layer:
    tensor, bias, shape, axis, arrange, _ = layout
    quantization, zero_points = tensor.quantization, np.zeros(1, np.int64)
    quantization.broadcast(tensor.shape)  # refuses run-time weights that have outgrown their scales

    def described(convert: Callable[[np.ndarray], np.ndarray], dtype: np.dtype) -> Weights:
        weights = describe_weights(tensor, bias, shape, lambda values: arrange(convert(values)))
        return weights._replace(dtype=dtype, zero_points=zero_points)

    if is_by_channel(tensor, axis) and is_hybrid:
        weights = described(lambda values: values.view(np.int8), np.dtype(np.int8))
        scales = np.resize(quantization.scales, shape[0])
        return Layer(weights, Hybrid(scales, activation, is_asymmetric))
    return Layer(described(quantization.real_values, _FLOAT32), float_scaling(activation))


def _is_hybrid(op: Node, context: Context, source: Tensor, weights: Tensor) -> bool:
    """As against weights that are only stored small, and are dequantised to compute in float."""
    if not context.arithmetic(op, source, weights).is_hybrid:
        return False
    is_symmetric = not weights.quantization.zero_points.any()
    if context.model.format == "circle":
        return weights.type == "int8" and is_symmetric
    # The first hybrid models call their int8 weights uint8.
    return weights.dtype.kind == "i" or (weights.type == "uint8" and is_symmetric)


def apply_to_rows(
    op: Node, recorder: Recorder, source: np.ndarray, target: np.ndarray, layer: Layer
) -> None:
    """`multiply`, in any number format, for a layer from `describe_row_layer`."""
    weights, scaling = _for_source(layer, source)
    if source.dtype == np.float16:
        _in_float32(recorder, source, target, partial(apply_to_rows, op, recorder, layer=layer))
    elif weights.coding is None:
        multiply(op, recorder, source, target, weights, cast(Scaling, scaling))
    else:
        from circlet.kernels.linear.narrow import multiply_narrow

        multiply_narrow(op, recorder, source, target, weights, cast(Scaling, scaling))


def apply_layer(
    op: Node,
    recorder: Recorder,
    source: np.ndarray,
    target: np.ndarray,
    layer: Layer,
    windows: Sequence[Window],
) -> None:
    """`convolve`, in any number format.

    For a volume there are three windows, and the weights' height counts the taps of the first two.
    """
    if source.dtype == np.float16:
        again = partial(apply_layer, op, recorder, layer=layer, windows=windows)
        _in_float32(recorder, source, target, again)
        return
    weights, scaling = _for_source(layer, source)
    *outer, down, across = (window.compact() for window in windows)
    if outer:
        source, weights = _planes_as_channels(recorder, source, weights, *outer)
    # With one input channel both kinds are the same sum, and the dense routine suits it better.
    is_depthwise = weights.shape[3] == 1 < source.shape[3] and source.size > 0
    plan = convolve_depthwise if is_depthwise else convolve
    if isinstance(scaling, Hybrid):
        from circlet.kernels.linear.hybrid import convolve_hybrid

        convolve_hybrid(op, recorder, source, target, weights, scaling, (down, across), plan)
    else:
        plan(op, recorder, source, target, weights, scaling, (down, across))


def _for_source(layer: Layer, source: np.ndarray) -> Layer:
    """An empty source has no range to quantise by, and only the bias is left."""
    weights, scaling = layer
    if isinstance(scaling, Hybrid) and source.size == 0:
        return Layer(weights._replace(dtype=_FLOAT32), float_scaling(scaling.activation))
    return layer


def _in_float32(
    recorder: Recorder, source: np.ndarray, target: np.ndarray, plan: Callable[..., None]
) -> None:
    wide_source, wide_target = (
        recorder.scratch(array.shape, _FLOAT32) for array in (source, target)
    )
    convert_halves(recorder, wide_source, source)
    plan(wide_source, wide_target)
    convert_halves(recorder, target, wide_target)


def _planes_as_channels(
    recorder: Recorder, source: np.ndarray, weights: Weights, window: Window
) -> tuple[np.ndarray, Weights]:
    """An image for each output plane of a float volume, with all the planes that it reads."""
    batch, planes, height, width, depth = source.shape
    padded = source
    if window.padded_size > planes:
        padded = recorder.scratch((batch, window.padded_size, height, width, depth), source.dtype)
        recorder.copy(padded[:, : window.before], np.zeros((), source.dtype))
        recorder.copy(padded[:, window.before :][:, :planes], source)
        recorder.copy(padded[:, window.before + planes :], np.zeros((), source.dtype))
    shape = batch * window.outputs, height, width, window.taps * depth
    images = recorder.scratch(
        (batch, window.outputs, height, width, window.taps, depth), source.dtype
    )
    for tap in range(window.taps):
        read = padded[:, tap * window.dilation :: window.stride][:, : window.outputs]
        recorder.copy(images[..., tap, :], read)
    channels, rows, columns, _ = weights.shape
    joined = channels, rows // window.taps, columns, shape[3]
    by_plane = channels, window.taps, math.prod(joined[1:3]), depth

    def values() -> np.ndarray:
        return weights.values().reshape(by_plane).swapaxes(1, 2).reshape(joined)

    return images.reshape(shape), weights._replace(shape=joined, values=values, view=None)
