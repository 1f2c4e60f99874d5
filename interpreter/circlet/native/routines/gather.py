"""Slices picked by indices that are known only at run time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from circlet.native.routine import Address, Integer, ScalarRoutine


@dataclass(frozen=True)
class GatherSlices(ScalarRoutine):
    """An item is one row of `depth` index components. Fails if one is out of range."""

    index_dtype: str

    class Record(NamedTuple):
        target: Address
        source: Address
        indices: Address
        dimensions: Address  # int64, one for each component
        depth: Integer
        slice_bytes: Integer

    def loops(self) -> Callable[..., int]:
        from circlet.native.jit import move, typed

        components, longs = typed(self.index_dtype), typed("int64")

        def gather(
            begin: int,
            end: int,
            target: Any,
            source: Any,
            indices: Any,
            dimensions: Any,
            depth: int,
            slice_bytes: int,
        ) -> int:
            for row in range(begin, end):
                position = 0
                for axis in range(depth):
                    index, size = components(indices)[row * depth + axis], longs(dimensions)[axis]
                    if index < 0 or index >= size:
                        return 1
                    position = position * size + index
                move(target, row * slice_bytes, source, position * slice_bytes, slice_bytes)
            return 0

        return gather
