"""LiteRT's dictionaries for a tensor and an operator. Each is new, and shares no array."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from circlet.model import ABSENT, Operator, Shape, Subgraph, TensorSpec
from circlet.model.structure import SparseLevel, Sparsity

Details = dict[str, Any]

# The place of the operator's activations, and their types.
_REPEATING_OPERATORS = {
    "FULLY_CONNECTED": (0, ("float32", "int8")),
    "CONV_2D": (0, ("float32",)),
    "TRANSPOSE_CONV": (2, ("float32",)),
}


def tensor_details(
    subgraph: Subgraph, index: int, shape: Shape, compress_zero_points: bool, repeat_scale: bool
) -> Details:
    spec = subgraph.tensors[index]
    stored = spec.raw
    scales, zero_points = np.array(stored.scales, np.float32), _integers(stored.zero_points)
    if stored.block_sources or not scales.size:
        scales, zero_points = scales[:0], zero_points[:0]
    elif compress_zero_points and (zero_points == zero_points[:1]).all():
        zero_points = zero_points[:1]
    pair = (float(scales[0]), int(zero_points.sum())) if scales.size == 1 else (0.0, 0)
    if repeat_scale:
        scales = scales.repeat(shape[0])
    block_size = spec.quantization.block_size if spec.quantization else 0
    if block_size and stored.block_sources:
        scales, zero_points = (_block_values(subgraph, source) for source in stored.block_sources)
    return {
        "name": spec.name,
        "index": index,
        "shape": _integers(shape),
        "shape_signature": _integers(stored.shape_signature or shape),
        "dtype": _scalar_class(spec),
        "quantization": pair,
        "quantization_parameters": {
            "scales": scales,
            "zero_points": _integers(zero_points),
            "quantized_dimension": stored.quantized_dimension if scales.size else 0,
            "block_size": block_size,
        },
        "sparsity_parameters": _sparsity_details(stored.sparsity) if stored.sparsity else {},
    }


def operator_details(subgraph: Subgraph, operator: Operator) -> Details:
    def classes(indices: tuple[int, ...]) -> list[type]:
        return [_scalar_class(subgraph.tensors[index]) for index in indices if index != ABSENT]

    return {
        "index": operator.index,
        "op_name": operator.name,
        "inputs": _integers(operator.inputs),
        "outputs": _integers(operator.outputs),
        "operand_types": classes(operator.inputs),
        "result_types": classes(operator.outputs),
    }


def weights_shown_by_channel(subgraph: Subgraph) -> set[int]:
    """Allocation with XNNPACK makes LiteRT repeat their one scale for each output channel."""
    found = set()
    for operator in subgraph.operators:
        place, input_types = _REPEATING_OPERATORS.get(operator.name, (0, ()))
        if input_types and subgraph.tensors[operator.inputs[place]].type in input_types:
            weights = subgraph.tensors[operator.inputs[1]]
            is_signed = weights.dtype == np.int8 and weights.shape
            if is_signed and weights.read and len(weights.raw.scales) == 1:
                found.add(weights.index)
    return found


def _integers(values: ArrayLike) -> np.ndarray:
    return np.asarray(values).astype(np.int32)


def _scalar_class(spec: TensorSpec) -> type:
    return np.bytes_ if spec.type == "string" else spec.dtype.type


def _block_values(subgraph: Subgraph, index: int) -> np.ndarray:
    read = None if index == ABSENT else subgraph.tensors[index].read
    return read().flatten() if read else np.empty(0)


def _sparsity_details(sparsity: Sparsity) -> Details:
    details: Details = {"traversal_order": _integers(sparsity.traversal_order)}
    if sparsity.block_map is not None:
        details["block_map"] = _integers(sparsity.block_map)
    return details | {"dim_metadata": list(map(_level_details, sparsity.levels))}


def _level_details(level: SparseLevel) -> Details:
    if level.segments is None or level.indices is None:
        return {"format": 0, "dense_size": level.dense_size}
    segments, indices = _integers(level.segments), _integers(level.indices)
    return {"format": 1, "array_segments": segments, "array_indices": indices}
