"""The two ends of a hybrid product: floats to 8 bits by their own range, and sums to floats.

Each image, which may be a single row, has two parameters of 32 bits: its scale as a float, and
the stored value that stands for zero.
"""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value, concatenate
from circlet.native.routine import Address, Integer, Routine
from circlet.native.routines.narrow_product import STRETCH, Fields
from circlet.native.routines.rescale import round_small, round_to_int32


class _Grid(NamedTuple):
    scale: Value
    inverse: Value
    zero_point: Value


class QuantizeImages(Routine):
    """An item is an image. The target is padded with its zero; lengths count elements.

    The values are those of int8. As uint8 they are stored 128 higher.
    """

    dtype: str
    is_asymmetric: bool

    class Record(NamedTuple):
        source: Address
        source_stride: Integer  # from image to image, in bytes
        height: Integer
        length: Integer
        target: Address
        target_size: Integer
        target_length: Integer
        start: Integer  # where the first value goes in its image
        parameters: Address

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        size, lanes = record.height * record.length, 4 * code.lanes
        with code.loop(begin, end) as image:
            source = (record.source + image * record.source_stride).of(np.float32)
            target = record.target.of(self.dtype) + image * record.target_size
            grid = _grid_of(code, source, size, self.is_asymmetric)
            zero = grid.zero_point + self._shift
            record.parameters.of(np.float32)[2 * image] = grid.scale
            record.parameters.of(np.int32)[2 * image + 1] = zero
            with code.when(record.target_size > size):
                zeros = zero.to(self.dtype).spread(lanes)
                code.sweep(record.target_size, lanes, lambda i, n: code.store(target + i, zeros, n))
            with code.loop(0, record.height) as y:
                row = target + record.start + y * record.target_length
                self._row(code, row, source + y * record.length, record.length, grid)

    @property
    def _shift(self) -> int:
        return 128 if self.dtype == "uint8" else 0

    def _row(
        self, code: Code, target: Pointer, source: Pointer, length: Value, grid: _Grid
    ) -> None:
        lanes, lowest = code.lanes, -128 if self.is_asymmetric else -127
        low, high = (code.constant(self._shift + step, np.int32) for step in (lowest, 127))

        def steps(start: Value, count: Value | None) -> Value:
            return round_to_int32(code, code.load(source + start, lanes, count) * grid.inverse)

        def store(start: Value, vectors: list[Value], count: Value | None) -> None:
            narrow = code.narrow(vectors, grid.zero_point + self._shift, low, high, self.dtype)
            code.store(target + start, narrow, count)

        whole = length & (-4 * lanes)
        with code.loop(0, whole, 4 * lanes) as start:
            store(start, [steps(start + i * lanes, None) for i in range(4)], None)
        code.sweep(length - whole, lanes, lambda i, n: store(whole + i, [steps(whole + i, n)], n))


class QuantizeRows(Routine):
    """The operands of NarrowProduct, in whole stretches. An item is a row.

    The parameters of a row are its scale, its excess and its zero point. The excess is what
    cancels the offset of the weights' fields. The grid "stretch" instead has a symmetric grid for
    each stretch, with a scale and an excess.
    """

    fields: Fields
    grid: str  # "symmetric", "asymmetric" or "stretch"

    class Record(NamedTuple):
        source: Address
        source_stride: Integer  # in bytes
        length: Integer
        target: Address
        parameters: Address

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        stretches = (record.length + (STRETCH - 1)) // STRETCH
        with code.loop(begin, end) as row:
            source = (record.source + row * record.source_stride).of(np.float32)
            target = record.target.of(self.fields.operand) + row * stretches * STRETCH
            parameters = record.parameters.of(np.int32)
            if self.grid == "stretch":
                own = parameters + row * stretches * 2
                self._by_stretch(code, source, target, record.length, own)
            else:
                self._by_row(code, source, target, record.length, parameters + row * 3)

    def _by_row(
        self, code: Code, source: Pointer, target: Pointer, length: Value, parameters: Pointer
    ) -> None:
        grid = _grid_of(code, source, length, self.grid == "asymmetric")
        totals = code.variable(code.constant(0, np.int32, code.lanes))

        def quantize(start: Value, count: Value | None) -> None:
            values = code.load(source + start, STRETCH, count)
            totals.value += self._store(code, target + start, values, grid)

        code.sweep(length, STRETCH, quantize)
        parameters[0], parameters[2] = grid.scale, grid.zero_point
        parameters[1] = code.reduce(totals.value, Value.__add__) * -self.fields.offset

    def _by_stretch(
        self, code: Code, source: Pointer, target: Pointer, length: Value, parameters: Pointer
    ) -> None:
        with code.loop(0, length // STRETCH) as stretch:
            values = (source + stretch * STRETCH).load(STRETCH)
            largest = code.reduce(values.view(np.int32) & 0x7FFFFFFF, code.at_least)
            grid = _symmetric_grid(code, largest.view(np.float32))
            totals = self._store(code, target + stretch * STRETCH, values, grid)
            parameters[stretch * 2] = grid.scale
            parameters[stretch * 2 + 1] = code.reduce(totals, Value.__add__) * -self.fields.offset

    def _store(self, code: Code, target: Pointer, values: Value, grid: _Grid) -> Value:
        """Gives a vector whose lanes add up to the sum of what is stored."""
        lanes, lowest = code.lanes, -128 if self.grid == "asymmetric" else -127
        parts = (values.part(start, lanes) * grid.inverse for start in range(0, STRETCH, lanes))
        low, high = ((end - grid.zero_point).to(np.float32) for end in (lowest, 127))
        # Clamping to whole numbers first changes no result, and turns NaN into a number.
        inside = (code.select(part > low, code.at_most(part, high), low) for part in parts)
        steps = [round_small(code, part) + grid.zero_point for part in inside]
        target.store(concatenate(steps).to(target.dtype).shuffle(self.fields.operand_order))
        return sum(steps[1:], steps[0])


def _grid_of(code: Code, source: Pointer, size: Value, is_asymmetric: bool) -> _Grid:
    lanes = 2 * code.lanes
    low, high = (code.variable(code.constant(0, np.float32, lanes)) for _ in range(2))
    # Magnitudes order like their bits, and then NaN is the largest.
    bits = code.variable(code.constant(0, np.int32, lanes))

    def widen(start: Value, count: Value | None) -> None:
        values = code.load(source + start, lanes, count)
        bits.value = code.at_least(bits.value, values.view(np.int32) & 0x7FFFFFFF)
        low.value = code.at_most(low.value, values)
        high.value = code.at_least(high.value, values)

    code.sweep(size, lanes, widen)
    largest = code.reduce(bits.value, code.at_least).view(np.float32)
    if not is_asymmetric:
        return _symmetric_grid(code, largest)
    ends = code.reduce(low.value, code.at_most), code.reduce(high.value, code.at_least)
    return _guarded(code, _asymmetric_grid(code, *ends), largest)


def _guarded(code: Code, grid: _Grid, largest: Value) -> _Grid:
    """No grid holds NaN or infinity: either makes the scale NaN, and so the image's results."""
    scale = grid.scale + (largest - largest)
    return grid._replace(scale=scale, inverse=code.select(largest > 0, grid.inverse, 0))


def _symmetric_grid(code: Code, largest: Value) -> _Grid:
    return _guarded(code, _Grid(largest / 127, 127 / largest, code.constant(0, np.int32)), largest)


def _asymmetric_grid(code: Code, low: Value, high: Value) -> _Grid:
    """The zero point is measured from the end that is nearer to it, in float64."""
    scale = (high - low).to(np.float64) / 255
    below, above = low.to(np.float64) / scale, high.to(np.float64) / scale
    real = code.select(128 - below < 127 + above, -128 - below, 127 - above)
    zero_point = code.clamp(round_to_int32(code, real), -128, 127)
    return _Grid(scale.to(np.float32), 1 / scale.to(np.float32), zero_point)


class DequantizeSums(Routine):
    """clamp(bias + (sum - zero * total of the weights) * both scales). An item is a pixel."""

    class Record(NamedTuple):
        sums: Address  # int32
        parameters: Address
        image_pixels: Integer
        channel_count: Integer
        totals: Address  # int32, by channel
        scales: Address
        bias: Address
        limits: Address
        target: Address
        target_stride: Integer  # in bytes

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        pixels = record.image_pixels
        with code.loop(begin // pixels, (end + pixels - 1) // pixels) as image:
            first = code.at_least(image * pixels, begin)
            stop = code.at_most((image + 1) * pixels, end)
            self._image(code, record, image, first, stop)

    def _image(self, code: Code, record: Record, image: Value, first: Value, stop: Value) -> None:
        lanes, limits = code.lanes, record.limits.of(np.float32)
        low, high = limits[0], limits[1]
        scale = record.parameters.of(np.float32)[2 * image]
        zero = record.parameters.of(np.int32)[2 * image + 1]
        with code.loop(first, stop) as pixel:
            sums = record.sums.of(np.int32) + pixel * record.channel_count
            target = (record.target + pixel * record.target_stride).of(np.float32)
            rows = [sums, record.totals.of(np.int32)]
            rows += [record.scales.of(np.float32), record.bias.of(np.float32)]

            def finish(start: Value, count: Value | None) -> None:
                total, weights, scales, bias = (code.load(r + start, lanes, count) for r in rows)
                real = bias + (total - zero * weights).to(np.float32) * (scale * scales)
                code.store(target + start, code.clamp(real, low, high), count)

            code.sweep(record.channel_count, lanes, finish)
