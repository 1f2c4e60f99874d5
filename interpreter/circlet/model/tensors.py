"""A subgraph's tensors."""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np

from circlet.errors import ModelError
from circlet.model import element_types
from circlet.model.checks import WorkBudget, check_indices, located
from circlet.model.constants import compressed_reader, constant_reader
from circlet.model.lookup_tables import LookupTables
from circlet.model.quantization import read_quantization
from circlet.model.raw_metadata import read_raw_metadata
from circlet.model.structure import ABSENT, Operator, Shape, Stored, TensorSpec
from circlet.model.wire import Table
from circlet.settings import Limits

_MAX_ELEMENTS = 1 << 58  # the size in bytes fits 63 bits in every type
_NO_DATA = memoryview(b"")


class Buffers(NamedTuple):
    """The file's buffers, as one subgraph sees them."""

    buffers: Sequence[memoryview]
    appended: Container[int]  # those that lie after the flatbuffer
    budget: WorkBudget
    lookup_tables: Mapping[int, LookupTables]  # of the tensors that the metadata calls compressed
    keeps_faults: bool

    def data(self, index: int) -> memoryview:
        if index == 0 and not self.buffers:
            return _NO_DATA
        check_indices([index], len(self.buffers), "its data", "buffer")
        return self.buffers[index]

    def place(self, index: int) -> Stored | None:
        size = len(self.buffers[index]) if index < len(self.buffers) else 0
        return Stored(index, size, index in self.appended) if size else None


def describe_tensor(index: int, name: str) -> str:
    return f"tensor {index} ({name!r})" if name else f"tensor {index}"


def read_tensors(
    subgraph: Table, operators: Sequence[Operator], storage: Buffers
) -> tuple[TensorSpec, ...]:
    inputs = set(subgraph.inputs.tolist())
    written = inputs.union(*(operator.outputs for operator in operators))
    # tflite-micro's tool leaves a tensor's old scales on its packed bytes, which need none.
    read = (operator.inputs for operator in operators if operator.name != "TFLM_DECODE")
    used = written.union(subgraph.outputs.tolist(), *read)
    _clear_unset_zero_points(subgraph.tensors, used, storage)
    tensors = []
    for index, stored in enumerate(subgraph.tensors):
        with located(describe_tensor(index, stored.name)):
            # What the caller feeds takes the place of an input's stored values.
            data = _NO_DATA if index in inputs else storage.data(stored.buffer)
            tensors.append(_read_tensor(index, stored, data, index in written, storage))
    # A second pass, since blockwise scales are themselves tensors.
    return tuple(
        _with_quantization(tensor, stored, tensors, tensor.index in used, storage)
        for tensor, stored in zip(tensors, subgraph.tensors, strict=True)
    )


def _clear_unset_zero_points(
    tensors: Sequence[Table], used: Container[int], storage: Buffers
) -> None:
    """Some quantisers leave the tensor of blockwise zero points at its default, 0, to mean none.

    True zero points are constant integers that serve nothing else.
    """
    for stored in tensors:
        details = stored.quantization and stored.quantization.details
        if details and details.table == "BlockwiseQuantization" and details.zero_points == 0:
            is_integer = "int" in element_types.type_name(tensors[0].type)
            if 0 in used or not (is_integer and storage.place(tensors[0].buffer)):
                details.zero_points = ABSENT


def _read_tensor(
    index: int, stored: Table, data: memoryview, is_written: bool, storage: Buffers
) -> TensorSpec:
    shape = _checked_shape(stored, storage.budget.limits)
    type_name = _unsupported_form(stored) or element_types.type_name(stored.type)
    # A constant that stores no values looks like a tensor without a buffer.
    needs_no_data = not is_written and not stored.is_variable and (0 in shape or stored.sparsity)
    read, fault = None, ""
    if data or needs_no_data or type_name == element_types.EXTERNAL:
        try:
            if tables := _tables_of(index, stored, storage):
                read = compressed_reader(data, type_name, shape, tables)
            else:
                read = constant_reader(data, type_name, shape, stored.sparsity, storage.budget)
        except ModelError as error:
            if not storage.keeps_faults:
                raise
            read = partial(_refuse, fault := f"{describe_tensor(index, stored.name)}: {error}")
    is_packed = data and type_name in element_types.PACKED_BITS and not stored.sparsity
    return TensorSpec(
        index=index,
        name=stored.name,
        type=type_name,
        dtype=element_types.numpy_dtype(type_name),
        shape=shape,
        shape_signature=_shape_signature(stored, shape),
        is_variable=stored.is_variable,
        read=read,
        packed=np.frombuffer(data, np.uint8) if is_packed else None,
        stored=storage.place(stored.buffer),
        raw=read_raw_metadata(stored),
        fault=fault,
    )


def _refuse(fault: str) -> NoReturn:
    raise ModelError(fault)


def _tables_of(index: int, stored: Table, storage: Buffers) -> LookupTables | None:
    """A compressed tensor has a table for each of its scales."""
    tables, quantization = storage.lookup_tables.get(index), stored.quantization
    if tables and quantization and quantization.scale.size > 1:
        return tables._replace(axis=quantization.quantized_dimension * (stored.shape.size > 1))
    return tables


def _checked_shape(stored: Table, limits: Limits) -> Shape:
    shape = tuple(stored.shape.tolist())
    limits.check("rank", len(shape), "the rank is {}")
    if min(shape, default=0) < 0:
        raise ModelError(f"the shape {list(shape)} has a negative dimension")
    if math.prod(filter(None, shape)) > _MAX_ELEMENTS:
        raise ModelError(f"the shape {list(shape)} has more elements than memory can address")
    return shape


def _shape_signature(stored: Table, shape: Shape) -> Shape:
    """Only the marks of dynamic dimensions count: tools that edit a shape leave the rest stale."""
    if len(stored.shape_signature) != len(shape):
        return shape
    marks = stored.shape_signature.tolist()
    return tuple(-1 if mark < 0 else length for mark, length in zip(marks, shape, strict=True))


def _unsupported_form(stored: Table) -> str | None:
    if getattr(stored, "compression_type", 0):
        return element_types.HUFFMAN
    if getattr(stored, "external_buffer", 0):
        return element_types.EXTERNAL
    details = stored.quantization and stored.quantization.details
    if details and _is_multi_axis(details, len(stored.shape)):
        return element_types.MULTI_AXIS
    return None


def _is_multi_axis(details: Table, rank: int) -> bool:
    if details.table == "BlockwiseQuantization" and details.block_shape.size:
        return details.block_shape.tolist() != [1] * (rank - 1) + [details.block_size]
    return details.table == "MultiAxisQuantization"


def _with_quantization(
    tensor: TensorSpec,
    stored: Table,
    tensors: Sequence[TensorSpec],
    is_used: bool,
    storage: Buffers,
) -> TensorSpec:
    if stored.quantization is None or tensor.dtype.kind not in "iu":
        return tensor  # converters leave tables on float tensors too
    try:
        with located(describe_tensor(tensor.index, tensor.name)):
            quantization = read_quantization(stored.quantization, tensor, tensors, storage.budget)
    except ModelError as error:
        if not is_used:
            return tensor  # converters leave unused tensors behind, uncalibrated
        if not storage.keeps_faults:
            raise
        return replace(tensor, fault=tensor.fault or str(error))
    if not quantization:
        return tensor
    fields: dict[str, Any] = vars(tensor) | {"quantization": quantization}
    return TensorSpec(**fields)
