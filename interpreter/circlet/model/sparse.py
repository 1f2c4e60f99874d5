"""Sparse tensors: a tree with one level per axis, each dense or compressed."""

import math
from typing import NamedTuple

import numpy as np

from circlet.errors import ModelError
from circlet.model.structure import Shape
from circlet.model.wire import Table
from circlet.settings import Limits

_DENSE, _COMPRESSED = 0, 1


class _Level(NamedTuple):
    length: int
    stride: int  # in the dense tensor
    segments: np.ndarray | None = None  # node i above owns indices[segments[i] : segments[i + 1]]
    indices: np.ndarray | None = None


class SparseLayout:
    """Where each stored value belongs in the dense tensor."""

    def __init__(self, sparsity: Table, shape: Shape, limits: Limits) -> None:
        count = math.prod(filter(None, shape))
        limits.check("sparse_elements", count, "a sparse tensor has {} elements")
        self.stored_count = 1
        self._shape = shape
        self._levels: list[_Level] = []
        axes = _blocked_axes(sparsity, shape)
        for axis, metadata in zip(sparsity.traversal_order, sparsity.dim_metadata, strict=True):
            self._add_level(axes[axis], metadata)

    def densify(self, values: np.ndarray) -> np.ndarray:
        dense = np.zeros(self._shape, values.dtype)
        if not values.size:  # the levels above an empty one could be of any size
            return dense
        places = np.zeros(1, np.int64)
        for length, stride, segments, indices in self._levels:
            if segments is None or indices is None:
                places = np.add.outer(places, np.arange(length) * stride).reshape(-1)
            else:
                places = np.repeat(places, np.diff(segments)) + indices * stride
        dense.reshape(-1)[places] = values
        return dense

    def _add_level(self, level: _Level, metadata: Table) -> None:
        if metadata.format == _COMPRESSED:
            segments, indices = _checked_segments(metadata, self.stored_count, level.length)
            self._levels.append(level._replace(segments=segments, indices=indices))
            self.stored_count = len(indices)
        elif metadata.format != _DENSE:
            raise ModelError(f"sparse format {metadata.format} does not exist")
        elif metadata.dense_size != level.length:
            raise ModelError(
                f"a dense level of the sparse tensor has size {metadata.dense_size}, "
                f"but its axis has {level.length}"
            )
        else:
            self._levels.append(level)
            self.stored_count *= level.length


def _blocked_axes(sparsity: Table, shape: Shape) -> list[_Level]:
    """The tensor's axes, counted in blocks, and then the axes within a block."""
    order, block_map = sparsity.traversal_order.tolist(), sparsity.block_map.tolist()
    rank = len(shape)
    if len(set(block_map)) != len(block_map) or not set(block_map) <= set(range(rank)):
        raise ModelError(f"the block map {block_map} must name distinct axes below {rank}")
    depth = rank + len(block_map)
    if sorted(order) != list(range(depth)) or len(sparsity.dim_metadata) != depth:
        raise ModelError(
            f"the sparse tensor needs {depth} levels, but has {len(sparsity.dim_metadata)} "
            f"and the traversal order {order}"
        )
    axes = [_Level(length, math.prod(shape[axis + 1 :])) for axis, length in enumerate(shape)]
    for inner, outer in enumerate(block_map, start=rank):
        block = sparsity.dim_metadata[order.index(inner)].dense_size
        length, stride = axes[outer][:2]
        if block < 1 or length % block:
            raise ModelError(f"sparse blocks of {block} do not fill axis {outer} of {length}")
        axes[outer] = _Level(length // block, stride * block)
        axes.append(_Level(block, stride))
    return axes


def _checked_segments(metadata: Table, parents: int, length: int) -> tuple[np.ndarray, np.ndarray]:
    if metadata.array_segments is None or metadata.array_indices is None:
        raise ModelError("a compressed level of the sparse tensor lacks segments or indices")
    segments = metadata.array_segments.values.astype(np.int64)
    indices = metadata.array_indices.values.astype(np.int64)
    if (
        len(segments) != parents + 1
        or segments[0] != 0
        or segments[-1] != len(indices)
        or (np.diff(segments) < 0).any()
    ):
        raise ModelError(
            f"expected {parents + 1} sparse segment bounds that rise from 0 to {len(indices)}, "
            f"found {segments}"
        )
    outside = indices[(indices < 0) | (indices >= length)]
    if outside.size:
        raise ModelError(f"sparse index {outside[0]} is outside an axis of {length}")
    return segments, indices
