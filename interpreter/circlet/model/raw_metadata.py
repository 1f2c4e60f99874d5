"""Keeps what the loader would otherwise repair or drop, as views of the file."""

from circlet.model.structure import RawMetadata, SparseLevel, Sparsity
from circlet.model.wire import Table, absent_value


def read_raw_metadata(tensor: Table) -> RawMetadata:
    signature = tuple(tensor.shape_signature.tolist())
    sparsity = tensor.sparsity and _read_sparsity(tensor.sparsity)
    if (stored := tensor.quantization) is None:
        return RawMetadata(signature, sparsity=sparsity)
    details = stored.details
    is_blockwise = details and details.table == "BlockwiseQuantization"
    sources = (details.scales, details.zero_points) if is_blockwise else None
    axis = stored.quantized_dimension
    return RawMetadata(signature, stored.scale, stored.zero_point, axis, sources, sparsity)


def _read_sparsity(stored: Table) -> Sparsity:
    levels = tuple(map(_read_level, stored.dim_metadata))
    block_map = None if stored.block_map is absent_value("[int32]", None) else stored.block_map
    return Sparsity(stored.traversal_order, block_map, levels)


def _read_level(stored: Table) -> SparseLevel:
    segments, indices = stored.array_segments, stored.array_indices
    if stored.format and segments and indices:
        return SparseLevel(stored.dense_size, segments.values, indices.values)
    return SparseLevel(stored.dense_size, None, None)
