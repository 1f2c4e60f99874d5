"""Checks a tensor's scales and zero points, in either of their stored forms."""

import math
from collections.abc import Sequence

import numpy as np

from circlet.errors import ModelError
from circlet.model.checks import WorkBudget, check_indices
from circlet.model.structure import ABSENT, Quantization, TensorSpec
from circlet.model.wire import Table


def read_quantization(
    stored: Table | None, tensor: TensorSpec, tensors: Sequence[TensorSpec], budget: WorkBudget
) -> Quantization | None:
    """None where there is nothing to apply: converters leave tables on float tensors too."""
    if stored is None or tensor.dtype.kind not in "iu":
        return None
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
    if quantization.block_size:  # some block quantisers keep the sign in the scale
        valid = np.isfinite(scales)
    elif is_constant:  # weights that are all zero have the scale 0
        valid = np.isfinite(scales) & (scales >= 0)
    else:
        valid = np.isfinite(scales) & (scales > 0)
    if not valid.all():
        raise ModelError(f"a scale must be finite and above 0, but is {scales[~valid][0]!s}")
    # Files hold stray zero points on symmetric weights, which the kernels ignore.
    limits = np.iinfo(np.dtype(np.int32) if is_constant else tensor.dtype)
    outside = zero_points[(zero_points < limits.min) | (zero_points > limits.max)]
    if outside.size:
        raise ModelError(f"the zero point {outside[0]} is outside the range of {limits.dtype}")
