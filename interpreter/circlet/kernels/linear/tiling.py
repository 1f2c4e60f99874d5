"""The shape of a register tile and the size of a chunk, from a rough count of cycles."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from circlet.native.codegen.backends import instruction_set
from circlet.native.memory import ALIGNMENT
from circlet.native.routines.dense import FLOATS, Products, Tile

# Costs are in multiply-adds of a vector, of which a core does two in a cycle.
_LATENCY = 8  # independent sums that keep two multipliers of four cycles busy
_OVERHEAD = 24  # of a tile
_DEPTHWISE_EPILOGUE = 7  # for each vector
_UNFOLDING = 2  # to add the neighbouring lanes of two vectors
_LEAST_FOLDED = 4000  # a smaller product is not worth a variant of its own
_LEAST_CHUNK_BYTES, _MOST_CHUNK_BYTES = 8 << 10, 256 << 10
_LEAST_PREFETCHED_BYTES = 64 << 10


class Product(NamedTuple):
    """All that decides a tile of the Dense routine."""

    products: Products
    pixels: int
    channels: int
    runs: int  # stretches of a filter whose operands lie side by side
    run: int  # the length of each
    epilogue_cost: int  # of one vector
    may_fold: bool = False
    may_join: bool = False  # the target's pixels lie side by side
    # Where a run is a row of taps that moves on by one from pixel to pixel: its taps, and the
    # pixels in a row of the output.
    sliding: tuple[int, int] = (1, 1)


@functools.lru_cache(1024)
def dense_tile(product: Product) -> tuple[float, Tile]:
    """The cheapest one, after its cost."""
    code = instruction_set().code
    registers = code.registers // (2 if product.products.sum_dtype == "int64" else 1)
    registers -= 1 if product.products == FLOATS else 2  # for an operand, and for a product
    tiles = [
        Tile(rows, columns)
        for columns in (1, 2, 3, 4, 5, 8)
        if (columns - 2) * code.lanes < product.channels or product.pixels == 1
        for rows in _row_counts(product.pixels, columns, registers)
    ]
    best = _cheapest(product, [*tiles, *_sliding(product, Tile(1, 1), registers)])
    if product.may_fold and best[0] > _LEAST_FOLDED:
        return _cheapest(product, [best[1], *_folded(product, code.lanes, registers)])
    return best


def _row_counts(pixels: int, columns: int, registers: int) -> list[int]:
    """The largest few that fit, and any that leave no pixel over. Trying more slows loading."""
    most = min(pixels, registers // columns - 1)
    if most < 2:
        return [1] * (columns < registers)  # one row keeps no weights in registers
    counts = [rows for rows in (2, 3, 4, 5, 6, 8, 10) if rows <= most]
    return [rows for rows in counts if rows in counts[-3:] or pixels % rows == 0]


def _folded(product: Product, lanes: int, registers: int) -> Iterator[Tile]:
    """Tiles that hold all channels, where those would leave lanes idle or make too few columns."""
    for fold in (2, 4, 8, 16):
        columns = -(-product.channels * fold // lanes)
        if fold > lanes or columns > 5 or fold * product.products.group > product.run:
            return
        tiles = [
            Tile(rows, columns, 1, fold) for rows in _row_counts(product.pixels, columns, registers)
        ]
        for tile in (*tiles, *_sliding(product, Tile(1, columns, 1, fold), registers)):
            is_full = columns * lanes == product.channels * fold and tile.rows % fold == 0
            yield tile._replace(joined=fold) if is_full and product.may_join else tile


def _sliding(product: Product, tile: Tile, registers: int) -> list[Tile]:
    """With one column the loads are the limit, and the pixels of an image's row can share them."""
    taps, width = product.sliding
    step = product.products.group * tile.fold
    is_one_vector = product.channels * tile.fold <= instruction_set().code.lanes
    if not is_one_vector or not 1 < taps <= 9 or product.run // taps % step:
        return []
    fitting = (rows for rows in (16, 14, 12, 10, 8) if rows + taps <= registers)
    return [tile._replace(rows=rows, span=taps) for rows in fitting if width % rows == 0]


def _cheapest(product: Product, tiles: list[Tile]) -> tuple[float, Tile]:
    code, group = instruction_set().code, product.products.group
    multiplication = code.pair_cost if group == 2 else 1

    def cost(tile: Tile) -> float:
        rows, columns, span, fold, joined = tile
        operands, weights = rows + span - 1, columns * span
        step = max(rows * weights * multiplication, operands + weights + 1, _LATENCY * span)
        step += 0.2 * operands + 0.4 * weights
        steps = product.runs * -(-product.run // (group * fold)) // span
        ending = _epilogue_cost(rows // joined, tile.result_columns, product.epilogue_cost)
        for level in range(1, fold.bit_length()):
            ending += _UNFOLDING * rows // joined * -(-columns * joined >> level)
        blocks = -(-product.channels * fold // (columns * code.lanes))
        return -(-product.pixels // rows) * blocks * (steps * step + ending)

    return min((cost(tile), tile) for tile in tiles)


@functools.lru_cache(1024)
def depthwise_tile(
    pixels: int, channels: int, lanes: int, groups: int, span: int, stride: int, registers: int
) -> Tile:
    def cost(tile: Tile) -> float:
        rows, columns = tile.rows, tile.columns
        loads = min((rows - 1) * stride + span, rows * span)
        group = (rows * span + 0.5 * (loads + span)) * columns + loads + 4
        epilogue = _epilogue_cost(rows, columns, _DEPTHWISE_EPILOGUE)
        return -(-pixels // rows) * -(-channels // (lanes * columns)) * (groups * group + epilogue)

    tiles = [
        Tile(rows, columns)
        for rows in (1, 2, 3, 4, 5, 6, 7, 8)
        for columns in (1, 2, 3, 4)
        if rows <= pixels and (columns == 1 or columns * lanes <= channels)
        if (rows + span) * columns + 3 <= registers or rows == columns == 1
    ]
    return min(tiles, key=cost)


def chunk_bytes(weight_bytes: int) -> int:
    """Of the pixels that stay cached while all weights pass: more where there are more weights."""
    return min(max(weight_bytes, _LEAST_CHUNK_BYTES), _MOST_CHUNK_BYTES)


def prefetch_bytes(weight_bytes: int, step_bytes: int, tiles: int) -> int:
    """In each step, so that a chunk's tiles fetch the next weights between them. 0 if needless."""
    if weight_bytes < _LEAST_PREFETCHED_BYTES or tiles == 1:
        return 0
    return min(-(-step_bytes // tiles), ALIGNMENT)


def _epilogue_cost(rows: int, columns: int, vector_cost: int) -> int:
    return (vector_cost * rows + 4) * columns + 2 * rows + _OVERHEAD
