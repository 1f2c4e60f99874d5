"""tflite-micro's compression: each value is an index of a few bits into a table.

TFLM_DECODE operators carry the tables. In older files the metadata points to them.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from circlet.errors import ModelError, UnsupportedError
from circlet.model.checks import check_indices, located
from circlet.model.structure import Shape
from circlet.model.wire import WireReader
from circlet.settings import Limits

TABLE_TYPES = ("bool", "float32", "int8", "uint8", "int16", "int32", "int64")
COMPRESSION_ENTRY = "COMPRESSION_METADATA"
_MOST_BITS = 7
# The fields of tflite-micro's compression/metadata.fbs: slot, type and default.
_TABLES: dict[str, Any] = {
    "Model": {"schema_version": (0, "uint32", 1), "subgraphs": (1, "[Subgraph]", None)},
    "Subgraph": {"lut_tensors": (0, "[LutTensor]", None)},
    "LutTensor": {
        "tensor": (0, "int32", 0),
        "value_buffer": (1, "uint32", 0),
        "index_bitwidth": (2, "uint8", 0),
    },
}


class LookupTables(NamedTuple):
    values: memoryview  # a table for the whole tensor, or one for each channel in turn
    bits: int
    axis: int | None = None  # of the channels
    length: int | None = None  # of one table, if they need not fill `values`


def listed_tables(
    metadata: Mapping[str, memoryview], buffers: Sequence[memoryview], limits: Limits
) -> dict[int, dict[int, LookupTables]]:
    """By subgraph and tensor. The axis is still to be taken from the tensor's scales."""
    if COMPRESSION_ENTRY not in metadata:
        return {}
    with located(f"the metadata {COMPRESSION_ENTRY!r}"):
        content = bytes(metadata[COMPRESSION_ENTRY])
        root = WireReader(content, "metadata", limits, (_TABLES, {})).read_root()
        if root.schema_version > 1:
            raise UnsupportedError(f"its version is {root.schema_version}, and circlet knows 1")
        places = (entry.value_buffer for each in root.subgraphs for entry in each.lut_tensors)
        check_indices(places, len(buffers), "a table", "buffer")
    return {
        number: {
            entry.tensor: LookupTables(buffers[entry.value_buffer], entry.index_bitwidth)
            for entry in subgraph.lut_tensors
        }
        for number, subgraph in enumerate(root.subgraphs)
    }


def check_tables(tables: LookupTables, indices: memoryview, type_name: str, shape: Shape) -> None:
    if type_name not in TABLE_TYPES:
        raise ModelError(f"{type_name} values cannot be compressed")
    if not 1 <= tables.bits <= _MOST_BITS:
        raise ModelError(f"an index has {tables.bits} bits, expected 1 to {_MOST_BITS}")
    if tables.axis is not None and not 0 <= tables.axis < len(shape):
        raise ModelError(f"the tables are along axis {tables.axis}, but the rank is {len(shape)}")
    if len(indices) < (needed := -(-math.prod(shape) * tables.bits // 8)):
        raise ModelError(f"the indices take {needed} bytes, but there are {len(indices)}")
    count, length = _layout(tables, type_name, shape)
    if len(tables.values) < (needed := count * length * np.dtype(type_name).itemsize):
        raise ModelError(f"the tables take {needed} bytes, but there are {len(tables.values)}")


def look_up(tables: LookupTables, indices: memoryview, type_name: str, shape: Shape) -> np.ndarray:
    """For what `check_tables` has passed. Indices are packed from the highest bit down."""
    size, (count, length) = math.prod(shape), _layout(tables, type_name, shape)
    bits = np.unpackbits(np.frombuffer(indices, np.uint8), count=size * tables.bits)
    places = np.packbits(bits.reshape(size, tables.bits), axis=1) >> 8 - tables.bits
    if size and places.max() >= length:
        raise ModelError(f"the index {places.max()} is out of range for a table of {length}")
    values = stored_values(tables.values, type_name, count * length).reshape(count, length)
    inner = 0 if tables.axis is None else len(shape) - 1 - tables.axis
    channels = 0 if tables.axis is None else np.arange(count).reshape(count, *[1] * inner)
    return np.asarray(values[channels, places.reshape(shape)])


def stored_values(data: memoryview, type_name: str, count: int) -> np.ndarray:
    values = np.frombuffer(data, np.uint8 if type_name == "bool" else type_name, count)
    return values.astype(type_name)


def _layout(tables: LookupTables, type_name: str, shape: Shape) -> tuple[int, int]:
    """The number of tables, and the length of each."""
    count = 1 if tables.axis is None else shape[tables.axis]
    available = len(tables.values) // np.dtype(type_name).itemsize // max(count, 1)
    return count, available if tables.length is None else tables.length
