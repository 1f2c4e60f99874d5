"""The shape of a register tile, from a rough count of cycles."""

import functools
from typing import NamedTuple

_LATENCY = 8  # independent sums that keep two multipliers of four cycles busy
_EPILOGUE = 7  # a tile's epilogue, for each vector, in multiply-adds
_OVERHEAD = 24  # and for the whole tile


class Tile(NamedTuple):
    rows: int
    columns: int


@functools.lru_cache(1024)
def dense_tile(pixels: int, vectors: int, steps: int, registers: int) -> Tile:
    def cost(tile: Tile) -> float:
        rows, columns = tile
        step = max(rows * columns, rows + columns + 1, _LATENCY) + 0.2 * rows + 0.4 * columns
        epilogue = _epilogue_cost(tile)
        return -(-pixels // rows) * -(-vectors // columns) * (steps * step + epilogue)

    tiles = [
        Tile(rows, columns)
        for rows in (1, 2, 3, 4, 5, 6, 8, 10)
        for columns in (1, 2, 3, 4, 5, 8)
        if rows <= pixels and rows * columns + (columns if rows > 1 else 1) + 2 <= registers
    ]
    return min(tiles, key=cost)


def sliding_tile(plain: Tile, width: int, taps: int, registers: int) -> Tile | None:
    """A tile that never straddles two rows of the image, if one will beat the plain tile."""
    fitting = [
        Tile(rows, plain.columns)
        for rows in (16, 14, 12, 10, 8)
        if width % rows == 0 and (rows + taps) * plain.columns + 2 <= registers
    ]
    return fitting[0] if fitting and plain.columns == 1 and 1 < taps <= 5 else None


@functools.lru_cache(1024)
def depthwise_tile(
    pixels: int, channels: int, lanes: int, groups: int, span: int, stride: int, registers: int
) -> Tile:
    def cost(tile: Tile) -> float:
        rows, columns = tile
        loads = min((rows - 1) * stride + span, rows * span)
        group = (rows * span + 0.5 * (loads + span)) * columns + loads + 4
        epilogue = _epilogue_cost(tile)
        return -(-pixels // rows) * -(-channels // (lanes * columns)) * (groups * group + epilogue)

    tiles = [
        Tile(rows, columns)
        for rows in (1, 2, 3, 4, 5, 6, 7, 8)
        for columns in (1, 2, 3, 4)
        if rows <= pixels and (columns == 1 or columns * lanes <= channels)
        if (rows + span) * columns + 3 <= registers or rows == columns == 1
    ]
    return min(tiles, key=cost)


def _epilogue_cost(tile: Tile) -> int:
    return (_EPILOGUE * tile.rows + 4) * tile.columns + 2 * tile.rows + _OVERHEAD
