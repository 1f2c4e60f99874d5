"""The fastest way of multiplying that is exact for a layer."""

import math

import numpy as np

from circlet.kernels.linear.layer import Scaling, Weights
from circlet.native.codegen.backends import instruction_set
from circlet.native.routines.dense import FLOATS, Products
from circlet.runtime import Context, Node

_LONGS = Products(1, "int16", "int32", "int64")


def choose_products(
    op: Node, context: Context, source: np.dtype, weights: Weights, scaling: Scaling
) -> Products:
    if source.kind == "f":
        return FLOATS
    if needs_long_sums(op, context, weights, scaling):
        return _LONGS
    dot_dtype = instruction_set().code.dot_dtype
    if dot_dtype and source.itemsize == 1 and np.ptp(weights.zero_points) == 0:
        return Products(4, dot_dtype, "int8", "int32")
    fits_bytes = weights.dtype == np.int8 and not weights.zero_points.any()
    return Products(2, "int16", "int8" if fits_bytes else "int16", "int32")


def needs_long_sums(op: Node, context: Context, weights: Weights, scaling: Scaling) -> bool:
    """Whether some input could take a sum that must be exact past 32 bits."""
    if weights.dtype.itemsize > 1:
        return True
    if not scaling.needs_64_bits or math.prod(weights.shape[1:]) < 256:
        return False
    if not all(tensor is None or context.is_fixed(tensor) for tensor in weights.tensors):
        return True
    return largest_sum(op, context, weights) * 2**15 >= 2**31


def largest_sum(op: Node, context: Context, weights: Weights) -> int:
    """Of the magnitudes of one channel's fixed integer weights."""

    def add_up() -> int:
        return int(np.abs(weights.centred("int16")).sum((1, 2, 3), dtype=np.int64).max())

    return context.remember(op, (weights.key, "largest sum"), add_up)


def weights_for(products: Products, weights: Weights) -> np.ndarray:
    """The values to pack. For `dot_bytes` they keep their zero point, which PixelTerms removes."""
    if products.group != 4:
        return weights.centred(products.weight_dtype)
    values = weights.values()
    return (values ^ 128).view(np.int8) if values.dtype == np.uint8 else values
