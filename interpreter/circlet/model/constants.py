"""A constant's stored bytes: checked at load, decoded when they are asked for."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from circlet.errors import ModelError, UnsupportedError
from circlet.model.checks import WorkBudget
from circlet.model.element_types import PACKED_BITS, UNSUPPORTED_TYPES, numpy_dtype, stored_bytes
from circlet.model.lookup_tables import LookupTables, check_tables, look_up
from circlet.model.sparse import SparseLayout
from circlet.model.structure import Shape
from circlet.model.wire import Table


def constant_reader(
    data: memoryview, type_name: str, shape: Shape, sparsity: Table | None, budget: WorkBudget
) -> Callable[[], np.ndarray]:
    """Checks `data` against the tensor's declaration, and gives its `TensorSpec.read`."""
    if type_name in UNSUPPORTED_TYPES:
        return lambda: _refuse(type_name)
    layout = SparseLayout(sparsity, shape, budget.limits) if sparsity else None
    count = layout.stored_count if layout else math.prod(shape)
    _check_data(data, type_name, count, budget)
    if layout and type_name == "string":
        raise ModelError("a tensor of strings cannot be sparse")

    def read() -> np.ndarray:
        values = _decode(data, type_name, count)
        values = layout.densify(values) if layout else values.reshape(shape)
        values.flags.writeable = False
        return values

    return read


def compressed_reader(
    data: memoryview, type_name: str, shape: Shape, tables: LookupTables
) -> Callable[[], np.ndarray]:
    """Likewise, where `data` is indices into tables."""
    check_tables(tables, data, type_name, shape)

    def read() -> np.ndarray:
        values = look_up(tables, data, type_name, shape)
        values.flags.writeable = False
        return values

    return read


def _refuse(type_name: str) -> np.ndarray:
    raise UnsupportedError(f"cannot read {type_name} values: {UNSUPPORTED_TYPES[type_name]}")


def _check_data(data: memoryview, type_name: str, count: int, budget: WorkBudget) -> None:
    if not data and not count:
        return
    if type_name == "resource":
        raise ModelError("a resource cannot be a constant")
    if type_name == "string":
        _check_strings(data, count, budget)
    elif len(data) != (expected := stored_bytes(type_name, count)):
        raise ModelError(
            f"{count} {type_name} values take {expected} bytes, but the buffer has {len(data)}"
        )


def _check_strings(data: memoryview, count: int, budget: WorkBudget) -> None:
    """The layout is the count, then count + 1 offsets into the buffer, then the text."""
    header_size = 4 * (count + 2)
    if len(data) < header_size:
        raise ModelError(
            f"{count} strings need a header of {header_size} bytes, but the buffer has {len(data)}"
        )
    budget.spend(len(data))  # each tensor gets its own copy of the text
    header = np.frombuffer(data, "<i4", count + 2)
    if header[0] != count:
        raise ModelError(f"the shape holds {count} strings, but the buffer holds {header[0]}")
    offsets = header[1:]
    if offsets[0] < header_size or offsets[-1] > len(data) or (offsets[1:] < offsets[:-1]).any():
        raise ModelError(
            f"string offsets must rise within bytes {header_size} to {len(data)} of the buffer, "
            f"but are {offsets}"
        )


def _decode(data: memoryview, type_name: str, count: int) -> np.ndarray:
    dtype = numpy_dtype(type_name)
    if not count:
        return np.empty(0, dtype)
    if type_name == "string":
        offsets = np.frombuffer(data, "<i4", count + 1, 4).tolist()
        return np.array([bytes(data[start:end]) for start, end in pairwise(offsets)], object)
    if type_name in PACKED_BITS:
        return _unpack(np.frombuffer(data, dtype), PACKED_BITS[type_name])[:count]
    if type_name == "bfloat16":
        return (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32)
    if type_name == "bool" and (stored := np.frombuffer(data, np.uint8)).max() > 1:
        return stored != 0
    values = np.frombuffer(data, dtype)
    return values if values.flags.aligned else values.copy()


def _unpack(packed: np.ndarray, bits: int) -> np.ndarray:
    """Lowest bits first. Shifting up and back down extends the sign of a signed type."""
    spare = 8 - bits
    fields = [(packed << (spare - start)) >> spare for start in range(0, 8, bits)]
    return np.stack(fields, axis=1).reshape(-1)
