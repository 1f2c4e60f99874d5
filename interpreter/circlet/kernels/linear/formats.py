"""The number formats of an operator with weights: their checks, and their rounding rule."""

from collections.abc import Callable

import numpy as np

from circlet.kernels.activation import float_limits, quantized_limits
from circlet.kernels.checks import require, require_type
from circlet.kernels.linear.layer import Scaling, Weights
from circlet.native.rounding import split_multiplier
from circlet.native.routines.epilogue import Epilogue
from circlet.native.routines.rescale import cheapest_form
from circlet.runtime import Context, Node, Tensor
from circlet.targets.arithmetic import Sums

_NARROW = ("int8", "int4", "int2", "uint8", "uint4")
_HALVES = ("float16", "bfloat16")
_WEIGHT_TYPES = {
    "float32": ("float32", *_HALVES, *_NARROW),
    "float16": ("float32", *_HALVES),
    "int8": ("int8", "int4", "int2"),
    "uint8": ("uint8", "uint4"),
    "int16": (*_NARROW, "int16"),
}
_BIAS_TYPES = {
    "float32": ("float32", *_HALVES),
    "float16": ("float32", *_HALVES),
    "int8": ("int32",),
    "uint8": ("int32",),
    "int16": ("int32", "int64"),
}
SOURCE_TYPES = tuple(_WEIGHT_TYPES)


def check_formats(source: Tensor, weights: Tensor, bias: Tensor | None, channels: int) -> None:
    require_type(weights, _WEIGHT_TYPES[source.type])
    if bias is not None:
        require_type(bias, _BIAS_TYPES[source.type])
        require(bias.size == channels, f"{bias} has {bias.size} values for {channels} channels")
    if source.dtype.kind != "f":
        # The count decides, not the axis, which files have wrong and no runtime reads.
        count = weights.quantization.scales.size
        is_right = count in (1, channels) and not weights.quantization.block_size
        require(is_right, f"{weights} has {count} scales for {channels} channels")


def is_by_channel(weights: Tensor, axis: int) -> bool:
    """Whether one scale serves each whole sum, when the output channels are at `axis`."""
    quantization = weights.quantization
    return not quantization.block_size and (quantization.is_per_tensor or quantization.axis == axis)


def describe_weights(
    weights: Tensor,
    bias: Tensor | None,
    shape: tuple[int, ...],
    arrange: Callable[[np.ndarray], np.ndarray] = np.asarray,
    keeps_signed_zero_point: bool = False,
) -> Weights:
    """`arrange` orders the stored values as [output channel, height, width, input channel].

    Convolutions ignore a zero point on signed weights, and files do have stray ones.
    """
    channels, height, width, depth = shape
    described = Weights(
        (channels, height, width, depth),
        weights.dtype,
        lambda: arrange(weights.array).reshape(shape),
        None if bias is None else lambda: bias.array.ravel(),
        (weights, bias),
    )
    if weights.dtype.kind == "u" or (weights.dtype.kind == "i" and keeps_signed_zero_point):
        zero_points, limits = weights.quantization.zero_points, np.iinfo(weights.dtype)
        is_in_range = limits.min <= zero_points.min() and zero_points.max() <= limits.max
        require(is_in_range, f"{weights} has a zero point outside {weights.type}")
        return described._replace(zero_points=zero_points)
    return described


def float_scaling(activation: str = "NONE") -> Scaling:
    return Scaling(Epilogue("float", "float32"), float_limits(activation))


def raw_scaling(dtype: str, source_zero_point: int = 0) -> Scaling:
    """The sums themselves, as int32 or int64."""
    return Scaling(Epilogue("raw", dtype), np.zeros(3, np.int32), (), source_zero_point)


def quantized_scaling(
    rule: str, ratios: np.ndarray, source_zero_point: int, dtype: str, limits: tuple[int, int, int]
) -> Scaling:
    """`rule` is "twice", "wide" or "real". `limits` is the result's zero point, low and high."""
    factors: tuple[np.ndarray, ...] = (ratios,)
    if rule != "real":
        factors = multiplier, exponent = split_multiplier(ratios)
    if rule == "twice":
        rule = cheapest_form(multiplier, exponent, is_rectified=limits[1] >= limits[0])
    return Scaling(Epilogue(rule, dtype), np.array(limits, np.int32), factors, source_zero_point)


def layer_scaling(
    op: Node,
    context: Context,
    source: Tensor,
    weights: Tensor,
    bias: Tensor | None,
    channels: int,
    activation: str,
) -> Scaling:
    if source.dtype.kind == "f":
        return float_scaling(activation)
    context.budget.check_temporary("the channels' multipliers", (channels,), np.float64)
    output, arithmetic = op.output, context.arithmetic(op, source, weights)
    quantization = weights.quantization
    ratio = arithmetic.ratio if quantization.is_per_tensor else arithmetic.ratio_by_channel
    ratios = ratio(source.scale, np.broadcast_to(quantization.scales, channels), output.scale)
    if not arithmetic.applies_activation:
        activation = "NONE"
    limits = quantized_limits(output, activation, arithmetic.is_symmetric)
    rule = arithmetic.rounding(
        Sums(bias.type if bias else None, quantization.is_per_tensor, op.options)
    )
    return quantized_scaling(rule, ratios, source.zero_point, output.type, limits)
