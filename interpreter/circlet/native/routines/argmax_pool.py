"""The maximum of each window with its place, and the way back from such places."""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Integer, Routine
from circlet.native.routines.row_pieces import row_pieces

_FRACTION = 0.1  # MediaPipe adds it to a tap's number, so that a GPU's float truncates rightly


class ArgmaxPool(Routine):
    """An item is a piece of an output row. Of equal values the first wins.

    A float32 place numbers the window's taps. An integer one numbers the image's elements.
    """

    dtype: str
    place_dtype: str

    class Record(NamedTuple):
        source: Address
        target: Address
        places: Address
        limits: Address  # low and high, in the tensors' type
        down: Address  # int64: size, taps, stride, dilation, padding before, outputs
        across: Address
        channel_count: Integer
        image_places: Integer  # what each image of the batch adds to an integer place
        piece: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        down, across = (_Axis(window) for window in (record.down, record.across))
        channels, lanes = record.channel_count, code.lanes
        limits = [record.limits.of(self.dtype)[side] for side in (0, 1)]
        is_tap = self.place_dtype == "float32"
        with row_pieces(code, begin, end, record.piece, across.outputs) as (row, first, stop):
            number = row // down.outputs
            image = record.source.of(self.dtype) + number * down.size * across.size * channels
            y_origin, top, bottom = down.window(code, row % down.outputs)
            with code.loop(first, stop, once=True) as column:
                x_origin, left, right = across.window(code, column)

                def pool(channel: Value, count: Value | None) -> None:
                    def tap(y: Value, x: Value) -> tuple[Value, Value]:
                        offset = (y * across.size + x) * channels + channel
                        place = (y - y_origin) * across.taps + x - x_origin if is_tap else offset
                        values = code.load(image + offset, lanes, count)
                        return values, place.to(np.int32).spread(lanes)

                    best, place = map(code.variable, tap(top, left))
                    with code.loop(top, bottom) as y, code.loop(left, right) as x:
                        value, here = tap(y, x)
                        is_better = value > best.value
                        best.value = code.select(is_better, value, best.value)
                        place.value = code.select(is_better, here, place.value)
                    at = (row * across.outputs + column) * channels + channel
                    result = code.clamp(best.value, *limits)
                    code.store(record.target.of(self.dtype) + at, result, count)
                    stored = self._stored(code, place.value, number * record.image_places)
                    code.store(record.places.of(self.place_dtype) + at, stored, count)

                code.sweep(channels, lanes, pool)

    def _stored(self, code: Code, place: Value, image_start: Value) -> Value:
        if self.place_dtype == "float32":
            return place.to(np.float32) + _FRACTION
        lanes = code.vector(range(place.lanes), self.place_dtype)
        return place.to(self.place_dtype) + lanes + image_start.to(self.place_dtype)


class _Axis:
    def __init__(self, window: Pointer) -> None:
        self.size, self.taps, self._stride, _, self._before, self.outputs = (
            window.of(np.int64)[field] for field in range(6)
        )

    def window(self, code: Code, output: Value) -> tuple[Value, Value, Value]:
        """Where it starts, and its start and stop inside the image."""
        origin = output * self._stride - self._before
        return origin, code.at_least(origin, 0), code.at_most(origin + self.taps, self.size)


class Unpool(Routine):
    """Writes each value to its place, as `ArgmaxPool` gives them. Of several, the last stays.

    An item is an image, and a call does its pixels from `start` to `stop`.
    """

    place_dtype: str

    class Record(NamedTuple):
        source: Address
        places: Address
        target: Address
        corners: Address  # int64, for taps: the offset in the image of each pixel's window
        taps: Address  # int64: that of each tap in a window
        place_count: Integer
        pixels: Integer
        channel_count: Integer
        target_size: Integer  # of an image
        start: Integer
        stop: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        channels = record.channel_count
        with code.loop(begin, end) as image, code.loop(record.start, record.stop) as pixel:
            target = record.target.of(np.float32) + image * record.target_size
            first = (image * record.pixels + pixel) * channels
            with code.loop(0, channels) as channel:
                place = record.places.of(self.place_dtype)[first + channel]
                wide = place.to(np.float64 if self.place_dtype == "float32" else np.int64)
                with code.when(((wide >= 0) & (wide < record.place_count.to(wide.dtype))) ^ 1):
                    code.finish(1)
                offset = wide.to(np.int64)
                if self.place_dtype == "float32":
                    corner = record.corners.of(np.int64)[pixel]
                    offset = corner + record.taps.of(np.int64)[offset] + channel
                target[offset] = record.source.of(np.float32)[first + channel]
