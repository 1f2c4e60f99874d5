"""Samples an image on a grid that only the run knows: a box's, or an affine map's."""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Call, Integer, Real, Routine
from circlet.native.routines.row_pieces import cut_row, row_pieces

_PIXEL_COST, _VECTOR_COST = 30, 12


class _Line(NamedTuple):
    """A coordinate in the source, as a function of the target's column and row."""

    per_column: Value
    per_row: Value
    start: Value

    def at(self, column: Value, row: Value) -> Value:
        # Unfused and in this order: the last bit decides whether a point on the edge is inside.
        return (
            self.per_column * column.to(np.float32) + self.per_row * row.to(np.float32) + self.start
        )


class Warp(Routine):
    """An item is a piece of an output row. It fails on an image number or a box that is no good."""

    dtype: str  # of the source; the target is float32
    form: str  # "box", "matrix", or "centred": a matrix that maps the centres of pixels
    is_nearest: bool

    class Record(NamedTuple):
        source: Address
        target: Address
        grids: Address  # float32: for each output image, a box's 4 numbers or a matrix's 16
        images: Address  # int32: the source of each
        image_count: Integer
        height: Integer
        width: Integer
        channel_count: Integer
        target_height: Integer
        target_width: Integer
        piece: Integer
        filler: Real  # outside the source

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        channels = record.channel_count
        filler = record.filler.to(np.float32).spread(code.lanes)
        edges = [(size - 1).to(np.float32) for size in (record.height, record.width)]
        with row_pieces(code, begin, end, record.piece, record.target_width) as (row, first, stop):
            grid = row // record.target_height
            number = record.images.of(np.int32)[grid].to(np.int64)
            with code.when((number < 0) | (number >= record.image_count)):
                code.finish(1)
            image = record.source.of(self.dtype) + number * record.height * record.width * channels
            lines = self._box(code, record, grid) if self.form == "box" else self._map(record, grid)
            with code.loop(first, stop, once=True) as column:
                y, x = (line.at(column, row % record.target_height) for line in lines)
                target = (
                    record.target.of(np.float32) + (row * record.target_width + column) * channels
                )
                is_inside = (y >= 0) & (y <= edges[0]) & (x >= 0) & (x <= edges[1])
                with code.either(is_inside) as (inside, outside):
                    with inside:
                        self._sample(code, record, image, target, y, x)
                    with outside:
                        code.sweep(
                            channels, code.lanes, lambda at, n: code.store(target + at, filler, n)
                        )

    def _box(self, code: Code, record: Record, grid: Value) -> list[_Line]:
        box, zero = record.grids.of(np.float32) + 4 * grid, code.constant(0, np.float32)
        with code.when(code.reduce(box.load(4) * 0, Value.__add__).differs(0)):
            code.finish(1)

        def line(axis: int, size: Value, samples: Value) -> tuple[Value, Value]:
            low, high, edge = box[axis], box[axis + 2], (size - 1).to(np.float32)
            step = (high - low) * edge / (samples - 1).to(np.float32)
            start = code.select(samples > 1, low * edge, (low + high) * 0.5 * edge)
            return code.select(samples > 1, step, zero), start

        down, top = line(0, record.height, record.target_height)
        across, left = line(1, record.width, record.target_width)
        return [_Line(zero, down, top), _Line(across, zero, left)]

    def _map(self, record: Record, grid: Value) -> list[_Line]:
        def line(row: Pointer) -> _Line:
            if self.form == "matrix":
                return _Line(row[0], row[1], row[3])
            first, second, start = (row[i].to(np.float64) for i in (0, 1, 3))
            return _Line(row[0], row[1], (start + ((first + second) * 0.5 - 0.5)).to(np.float32))

        return [line(record.grids.of(np.float32) + 16 * grid + 4 * row) for row in (1, 0)]

    def _sample(
        self, code: Code, record: Record, image: Pointer, target: Pointer, y: Value, x: Value
    ) -> None:
        def neighbours(position: Value, size: Value) -> list[Value]:
            wide = position.to(np.float64)
            places = [wide + 0.5] if self.is_nearest else [wide, code.apply("ceil", wide)]
            # The edge of a very long axis may have been rounded up.
            return [code.at_most(place.to(np.int64), size - 1) for place in places]

        rows, columns = neighbours(y, record.height), neighbours(x, record.width)
        down, across = y - rows[0].to(np.float32), x - columns[0].to(np.float32)
        pixels = [
            [image + (row * record.width + column) * record.channel_count for column in columns]
            for row in rows
        ]

        def blend(values: list[Value], share: Value) -> Value:
            if self.is_nearest:
                return values[0]
            return code.multiply_add(values[1] - values[0], share, values[0])

        def sample(start: Value, count: Value | None) -> None:
            def load(pixel: Pointer) -> Value:
                return code.load(pixel + start, code.lanes, count).to(np.float32)

            by_row = [blend(list(map(load, row)), across) for row in pixels]
            code.store(target + start, blend(by_row, down), count)

        code.sweep(record.channel_count, code.lanes, sample)


def warp_call(
    routine: Warp,
    target: np.ndarray,
    source: np.ndarray,
    grids: np.ndarray,
    images: np.ndarray,
    filler: float = 0.0,
) -> Call:
    """For contiguous NHWC arrays."""
    count, height, width, channels = target.shape
    pixel_cost = _PIXEL_COST + -(-channels // 8) * _VECTOR_COST
    piece, pieces = cut_row(width, pixel_cost)
    sizes = *source.shape, height, width, piece
    record = Warp.Record(source, target, grids, images, *sizes, filler)  # type: ignore[call-arg]
    return Call(routine, record, count * height * pieces, count * height * width * pixel_cost)
