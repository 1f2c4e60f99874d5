"""Checks a tensor's scales and zero points, in either of their stored forms."""

import math
from collections.abc import Sequence

import numpy as np

from circlet.errors import ModelError
from circlet.model.checks import WorkBudget, check_indices
from circlet.model.element_types import integer_range
from circlet.model.structure import ABSENT, Quantization, TensorSpec
from circlet.model.wire import Table

_LARGEST_SCALE = float(np.finfo(np.float32).max)


def read_quantization(
    stored: Table, tensor: TensorSpec, tensors: Sequence[TensorSpec], budget: WorkBudget
) -> Quantization | None:
    """None where there is nothing to apply. For a tensor of integers."""
    if stored.details and stored.details.table == "BlockwiseQuantization":
        if 0 in tensor.shape:
            return None
        quantization = _by_block(stored.details, tensor, tensors, budget)
    elif not stored.scale.size or (tensor.dtype.itemsize > 2 and not stored.scale.any()):
        return None  # old converters give plain integers, such as indices, a scale of 0
    else:
        quantization = _by_channel(stored, tensor)
    _check_values(quantization, tensor)
    quantization.scales.flags.writeable = quantization.zero_points.flags.writeable = False
    return quantization


def _by_channel(stored: Table, tensor: TensorSpec) -> Quantization:
    scales = stored.scale.astype(np.float32)
    zero_points = _spread(stored.zero_point, scales)
    if scales.size == 1:
        return Quantization(scales, zero_points)
    # Old converters copy the filter's axis to its bias.
    axis = 0 if len(tensor.shape) == 1 else stored.quantized_dimension
    if not 0 <= axis < len(tensor.shape):
        raise ModelError(f"the quantised axis is {axis}, but the rank is {len(tensor.shape)}")
    if scales.size != tensor.shape[axis]:
        raise ModelError(
            f"there are {scales.size} scales for the {tensor.shape[axis]} channels of axis {axis}"
        )
    return Quantization(scales, zero_points, axis)


def _by_block(
    details: Table, tensor: TensorSpec, tensors: Sequence[TensorSpec], budget: WorkBudget
) -> Quantization:
    block = details.block_size
    if not tensor.shape or block < 1 or tensor.shape[-1] % block:
        raise ModelError(f"blocks of {block} do not fill the last axis of {list(tensor.shape)}")
    shape = (*tensor.shape[:-1], tensor.shape[-1] // block)
    count = math.prod(shape)

    def parameter(index: int, role: str, kinds: str, sizes: tuple[int, ...]) -> np.ndarray:
        check_indices([index], len(tensors), f"the source of the {role}", "tensor")
        source = tensors[index]
        if source.read is None or source.dtype.kind not in kinds:
            number = "floats" if kinds == "f" else "integers"
            raise ModelError(f"the {role} must be constant {number}, and tensor {index} is not")
        if (size := math.prod(source.shape)) not in sizes:
            raise ModelError(f"there are {size} {role} for {count} blocks")
        budget.spend(size)
        return source.read()

    with np.errstate(all="ignore"):  # what float32 cannot hold is refused as infinite
        scales = parameter(details.scales, "scales", "f", (count,)).astype(np.float32)
    scales = scales.reshape(shape)
    zero_points = np.zeros(1, np.int64)
    if details.zero_points != ABSENT:
        zero_points = parameter(details.zero_points, "zero points", "iu", (1, count))
    return Quantization(scales, _spread(zero_points, scales), block_size=block)


def _spread(zero_points: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """One zero point for each scale. A file may store a single one for all, or none for 0."""
    if zero_points.size == scales.size:
        return zero_points.astype(np.int64).reshape(scales.shape)
    if zero_points.size > 1:
        raise ModelError(f"there are {zero_points.size} zero points for {scales.size} scales")
    return np.broadcast_to(zero_points.astype(np.int64).sum(), scales.shape)


def _check_values(quantization: Quantization, tensor: TensorSpec) -> None:
    scales, zero_points = quantization.scales, quantization.zero_points
    is_constant = tensor.read is not None and not tensor.is_variable
    least, most = _extremes(scales)
    lowest = 0 if is_constant else math.ulp(0)  # weights that are all zero have the scale 0
    if quantization.block_size:  # some block quantisers keep the sign in the scale
        lowest = -_LARGEST_SCALE
    if not lowest <= least <= most <= _LARGEST_SCALE:
        wide = scales.astype(np.float64)
        fault = scales[~((wide >= lowest) & (wide <= _LARGEST_SCALE))][0]
        raise ModelError(f"a scale must be finite and above 0, but is {fault!s}")
    # Files hold stray zero points on symmetric weights, which the kernels ignore.
    type_name, (least, most) = "int32" if is_constant else tensor.dtype.name, _extremes(zero_points)
    low, high = integer_range(type_name)
    if least < low or most > high:
        outside = zero_points[(zero_points < low) | (zero_points > high)]
        raise ModelError(f"the zero point {outside[0]} is outside the range of {type_name}")


def _extremes(values: np.ndarray) -> tuple[float, float]:
    """Most tensors have one scale, which numpy's reductions are slow to look at."""
    if values.size == 1:
        return values.item(), values.item()
    return values.min().item(), values.max().item()
