"""Slices picked by a tensor of indices."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from circlet.native.routine import Address, Call, Integer, ScalarRoutine

_SINGLE_MOVES = (1, 2, 4, 8)  # bytes


class GatherSlices(ScalarRoutine):
    """An item is one slice of the target. Fails if a component of its index is out of range."""

    index_dtype: str
    known_bytes: int  # of a slice, if that makes it one load and store; else 0
    is_flat: bool  # an index has one component

    class Record(NamedTuple):
        target: Address  # [batches, blocks, count] slices
        source: Address  # [batches, blocks, *dimensions] slices
        indices: Address  # [batches, count, depth]
        dimensions: Address  # int64
        depth: Integer
        blocks: Integer
        count: Integer
        slice_bytes: Integer

    def loops(self) -> Callable[..., int]:
        from circlet.native.jit.scalar import move, typed

        components, longs = typed(self.index_dtype), typed("int64")
        known_bytes, is_flat = self.known_bytes, self.is_flat

        def gather(
            begin: int,
            end: int,
            target: Any,
            source: Any,
            indices: Any,
            dimensions: Any,
            depth: int,
            blocks: int,
            count: int,
            slice_bytes: int,
        ) -> int:
            size, depth = known_bytes or slice_bytes, 1 if is_flat else depth
            for block in range(begin // count, (end + count - 1) // count):
                shift = (block // blocks - block) * count  # from an item to its row of indices
                for item in range(max(begin, block * count), min(end, (block + 1) * count)):
                    position = block
                    for axis in range(depth):
                        index = components(indices)[(item + shift) * depth + axis]
                        length = longs(dimensions)[axis]
                        if index < 0 or index >= length:
                            return 1
                        position = position * length + index
                    move(target, item * size, source, position * size, size)
            return 0

        return gather


def gather_call(target: np.ndarray, source: np.ndarray, indices: np.ndarray) -> Call:
    """For contiguous arrays shaped as in the record, with the values of a slice on a last axis."""
    batches, blocks, count, width = target.shape
    size, depth, items = width * target.itemsize, indices.shape[-1], batches * blocks * count
    routine = GatherSlices(indices.dtype.name, size if size in _SINGLE_MOVES else 0, depth == 1)
    dimensions = np.array(source.shape[2:-1], np.int64)
    record = GatherSlices.Record(target, source, indices, dimensions, depth, blocks, count, size)
    return Call(routine, record, items, items * (4 * depth + size // 32))
