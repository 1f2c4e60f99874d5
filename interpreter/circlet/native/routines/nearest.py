"""Resizing by picking pixels."""

from typing import NamedTuple

import numpy as np

from circlet.budget import Budget
from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.memory import grid_offsets
from circlet.native.routine import Address, Call, Integer, Routine

_WIDEST_CHUNK = 64


class PickPixels(Routine):
    """An item is one output row."""

    chunk: int  # bytes moved at once: at most a pixel, and over half of one unless it is the widest
    is_single: bool  # a pixel is one chunk

    class Record(NamedTuple):
        source: Address
        target: Address
        rows: Address  # int32: the offset in bytes of each output row's source
        columns: Address  # int32: that of each output pixel's, within the row
        width: Integer
        pixel_bytes: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        row_bytes = record.width * record.pixel_bytes
        previous = code.variable(code.constant(-1, np.int32))
        with code.loop(begin, end) as item:
            start, target = record.rows.of(np.int32)[item], record.target + item * row_bytes
            with code.either(start.equals(previous.value)) as (repeated, new):
                with repeated:
                    code.move(target, target + -row_bytes, row_bytes)
                with new, code.loop(0, record.width, once=True) as x:
                    pixel = record.source + start + record.columns.of(np.int32)[x]
                    self._move(code, target + x * record.pixel_bytes, pixel, record.pixel_bytes)
            previous.value = start

    def _move(self, code: Code, target: Pointer, source: Pointer, size: Value) -> None:
        target[0] = source.load(self.chunk)
        if self.is_single:
            return
        last = size - self.chunk  # it overlaps, so that no chunk is partial
        if self.chunk == _WIDEST_CHUNK:
            with code.loop(self.chunk, last, self.chunk) as start:
                target[start] = (source + start).load(self.chunk)
        target[last] = (source + last).load(self.chunk)


def nearest_call(
    budget: Budget, target: np.ndarray, source: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> Call:
    """target = source[:, rows][:, :, columns], for contiguous NHWC arrays."""
    batch, height, width, channel_count = source.shape
    size = channel_count * source.itemsize
    starts = np.add.outer(grid_offsets(budget, (batch,), (height,)), rows).ravel() * width * size
    tables = starts.astype(np.int32), (columns * size).astype(np.int32)
    chunk = min(1 << (size.bit_length() - 1), _WIDEST_CHUNK)
    record = PickPixels.Record(source, target, *tables, len(columns), size)
    return Call(PickPixels(chunk, chunk == size), record, len(starts), target.nbytes // chunk)
