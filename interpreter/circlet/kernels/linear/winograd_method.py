"""Whether minimal filtering beats a convolution's plain sum, and in which form."""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from circlet.kernels.linear.layer import Scaling, Weights
from circlet.kernels.linear.products import largest_sum
from circlet.kernels.linear.tiling import Product, dense_tile
from circlet.kernels.window import Window
from circlet.native.codegen.backends import instruction_set
from circlet.native.routines.dense import FLOATS, Products, Tile
from circlet.native.routines.minimal_filter import SIZES, MinimalFilter, filter_matrix
from circlet.runtime import Context, Node

_PAIRS = Products(2, "int16", "int16", "int32")
# Costs are in multiply-adds of a vector, as in `tiling.py`.
_TRANSFORM = 5  # of one vector at one position
_FETCH = 6  # of a vector of weights, which other layers have taken out of the core's own cache
LEAST_SAVING = 10_000  # less is not worth the larger weights and the longer load
_MOST_WEIGHT_BYTES = 16 << 20


class Method(NamedTuple):
    cost: float
    products: Products
    down: MinimalFilter
    across: MinimalFilter
    tile: Tile
    patches: int
    source_lanes: int


def choose_method(
    op: Node,
    context: Context,
    source: np.ndarray,
    weights: Weights,
    scaling: Scaling,
    windows: tuple[Window, Window],
    plain_cost: float,
) -> Method | None:
    """The cheapest one that beats the plain sum and, for integers, is exact."""
    limit = _with_fetching(plain_cost, math.prod(weights.shape) * source.itemsize) - LEAST_SAVING
    if limit < 0 or not _is_possible(context, source, weights, scaling, windows):
        return None
    grid = len(source), windows[0].outputs, windows[1].outputs
    products = FLOATS if source.dtype.kind == "f" else _PAIRS
    for method in _methods(grid, weights.shape, products, scaling.epilogue.cost):
        if method.cost > limit:
            break
        if products == FLOATS or _is_exact(op, context, method, source.dtype, weights):
            return method
    return None


def _is_possible(
    context: Context,
    source: np.ndarray,
    weights: Weights,
    scaling: Scaling,
    windows: tuple[Window, Window],
) -> bool:
    _, height, width, depth = weights.shape
    are_byte_pairs = source.itemsize == 1 and depth % 2 == 0 and not scaling.needs_64_bits
    return (
        height * width > 1
        and depth == source.shape[3] >= 4
        and all(window.stride == window.dilation == 1 for window in windows)
        and (source.dtype.kind == "f" or are_byte_pairs)
        and all(tensor is None or context.is_fixed(tensor) for tensor in weights.tensors)
    )


@functools.lru_cache(1024)
def _methods(
    grid: tuple[int, int, int], shape: tuple[int, ...], products: Products, epilogue_cost: int
) -> list[Method]:
    """Cheapest first."""
    lanes, (channels, height, width, depth) = instruction_set().code.lanes, shape
    vectors = -(-channels // lanes)
    source_lanes = min(1 << (depth.bit_length() - 1), products.group * lanes)
    methods = []
    for down, across in itertools.product(_filters(height, products), _filters(width, products)):
        positions = down.size * across.size
        weight_bytes = positions * depth * vectors * lanes * 4 // products.group
        if weight_bytes > _MOST_WEIGHT_BYTES:
            continue
        patches = grid[0] * -(-grid[1] // down.outputs) * -(-grid[2] // across.outputs)
        multiplying, tile = dense_tile(Product(products, patches, channels, 1, depth, 1))
        transforming = _TRANSFORM * patches * (-(-depth // source_lanes) + vectors)
        cost = positions * (multiplying + transforming) + epilogue_cost * math.prod(grid) * vectors
        cost = _with_fetching(cost, weight_bytes)
        methods.append(Method(cost, products, down, across, tile, patches, source_lanes))
    return sorted(methods)


def _filters(taps: int, products: Products) -> list[MinimalFilter]:
    outputs = [1] if taps == 1 else [size - taps + 1 for size in SIZES if size > taps]
    return [MinimalFilter(count, taps, products != FLOATS) for count in outputs]


def _with_fetching(cost: float, weight_bytes: int) -> float:
    """Fetching overlaps the arithmetic, but not wholly."""
    return math.hypot(cost, _FETCH * weight_bytes / (4 * instruction_set().code.lanes))


def _is_exact(
    op: Node, context: Context, method: Method, source: np.dtype, weights: Weights
) -> bool:
    """Whether it is, whatever the input.

    Transformed inputs and weights must fit 16 bits. What follows may wrap in 32, and gives each
    sum times `scale`. An odd factor can be undone modulo 2**32, but each factor of two costs a bit.
    """
    down, across = method.down, method.across
    largest_input = 128 if source.kind == "i" else 255
    largest_weight = 128 if weights.dtype.kind == "i" and not weights.zero_points.any() else 255
    transformed_input = down.input_gain * across.input_gain * largest_input
    transformed_weight = np.abs(filter_matrix(down, across)).sum(1).max() * largest_weight
    if max(transformed_input, transformed_weight) >= 2**15:
        return False
    scale = down.scale * across.scale
    room = 2**31 // (scale & -scale) // largest_input
    by_type = math.prod(weights.shape[1:]) * largest_weight
    return by_type < room or largest_sum(op, context, weights) < room
