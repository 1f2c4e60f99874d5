"""Reads a whole model."""

import os
import stat
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from types import MappingProxyType

import numpy as np

from circlet.errors import ModelError, UnsupportedError
from circlet.model.accelerators import naming_compiled_code
from circlet.model.checks import check_indices, located
from circlet.model.flow import check_calls, check_data_flow
from circlet.model.identify import FORMATS, foreign_kind, identify_format
from circlet.model.lookup_tables import listed_tables
from circlet.model.operators import read_operators
from circlet.model.structure import Model, Signature, Subgraph
from circlet.model.tensor_lists import type_lists
from circlet.model.tensors import Buffers, read_tensors
from circlet.model.versions import NEWEST_SCHEMA
from circlet.model.wire import Table, WireReader
from circlet.settings import DEFAULT_LIMITS, Limits


def load_model(
    source: str | os.PathLike | bytes | bytearray | memoryview,
    limits: Limits = DEFAULT_LIMITS,
    *,
    keeps_faults: bool = False,
) -> Model:
    """Reads and checks a model, its C array or an nnpackage, from a path or from its bytes.

    With `keeps_faults`, a tensor with bad data or scales gets a `fault`. Never run such a model.
    """
    if not isinstance(source, str | os.PathLike):
        return _parse(_unpacked(_private_bytes(source), limits), limits, keeps_faults)
    with located(os.fsdecode(source)):
        if os.path.isdir(source):
            from circlet.model.package import model_in_folder

            return _parse(model_in_folder(source, limits), limits, keeps_faults)
        return _parse(_unpacked(_read_file(source), limits), limits, keeps_faults)


def _unpacked(content: bytes, limits: Limits) -> bytes:
    if content[4:8] in FORMATS:
        return content
    if content.startswith(b"PK\3\4"):
        from circlet.model.package import model_in_zip  # zipfile is slow to import

        return model_in_zip(content, limits)
    from circlet.model.c_source import model_in_source

    return content if foreign_kind(content) else model_in_source(content) or content


def _private_bytes(source: bytes | bytearray | memoryview) -> bytes:
    if type(source) is bytes:
        return source
    try:
        return memoryview(source).tobytes()
    except (TypeError, ValueError):
        raise ModelError(f"expected a path or bytes, got {type(source).__name__}") from None


def _read_file(path: str | os.PathLike) -> bytes:
    try:
        with open(path, "rb") as file:
            if stat.S_ISCHR(os.fstat(file.fileno()).st_mode):  # it may never end
                raise ModelError("cannot read the model: it is a device")
            return file.read()
    except OSError as error:
        raise ModelError(f"cannot read the model: {error.strerror}") from None
    except ValueError as error:
        raise ModelError(f"cannot read the model: {error}") from None
    except MemoryError:
        raise ModelError("cannot read the model: it does not fit in memory") from None


@np.errstate(all="ignore")  # even looking at a signalling NaN warns
def _parse(content: bytes, limits: Limits, keeps_faults: bool) -> Model:
    reader = WireReader(content, identify_format(content), limits)
    root = reader.read_root()
    with naming_compiled_code(root):
        return _read_model(root, reader, content, keeps_faults)


def _read_model(root: Table, reader: WireReader, content: bytes, keeps_faults: bool) -> Model:
    if root.version > NEWEST_SCHEMA:
        raise UnsupportedError(
            f"the schema version is {root.version}, and the newest that circlet knows is "
            f"{NEWEST_SCHEMA}"
        )
    if not root.subgraphs:
        raise ModelError("the model has no subgraph")
    buffers = [
        reader.inline_or_appended(item.data, item.offset, item.size) for item in root.buffers
    ]
    metadata = _read_metadata(root.metadata, buffers)
    appended = {index for index, item in enumerate(root.buffers) if item.offset > 1}
    tables = listed_tables(metadata, buffers, reader.budget.limits)
    subgraphs = []
    for index in range(len(root.subgraphs)):
        storage = Buffers(buffers, appended, reader.budget, tables.get(index, {}), keeps_faults)
        with located(f"subgraph {index}") if len(root.subgraphs) > 1 else nullcontext():
            subgraphs.append(_read_subgraph(index, root, reader, storage))
    check_calls(subgraphs)
    signatures = _read_signatures(root.signature_defs, subgraphs)
    return Model(
        format=reader.format,
        subgraphs=tuple(type_lists(subgraphs, {0, *(each.subgraph for each in signatures)})),
        signatures=signatures,
        metadata=metadata,
        description=root.description,
        content=content,
        limits=reader.budget.limits,
    )


def _read_subgraph(index: int, root: Table, reader: WireReader, storage: Buffers) -> Subgraph:
    stored = root.subgraphs[index]
    inputs, outputs = tuple(stored.inputs.tolist()), tuple(stored.outputs.tolist())
    check_indices(inputs, len(stored.tensors), "a graph input", "tensor")
    check_indices(outputs, len(stored.tensors), "a graph output", "tensor")
    operators = read_operators(stored, root.operator_codes, reader)
    tensors = read_tensors(stored, operators, storage)
    subgraph = Subgraph(index, stored.name, tensors, operators, inputs, outputs)
    check_data_flow(subgraph)
    return subgraph


def _read_metadata(
    entries: Sequence[Table], buffers: Sequence[memoryview]
) -> Mapping[str, memoryview]:
    for entry in entries:
        check_indices([entry.buffer], len(buffers), f"the metadata {entry.name!r}", "buffer")
    return MappingProxyType({entry.name: buffers[entry.buffer] for entry in entries})


def _read_signatures(
    entries: Sequence[Table], subgraphs: Sequence[Subgraph]
) -> tuple[Signature, ...]:
    """Tools that cut a graph leave its old signature behind. The model runs without it."""
    inputs = [set(subgraph.inputs) for subgraph in subgraphs]
    outputs = [set(subgraph.outputs) for subgraph in subgraphs]
    return tuple(
        signature
        for signature in (_read_signature(stored, subgraphs) for stored in entries)
        if inputs[signature.subgraph].issuperset(signature.inputs.values())
        and outputs[signature.subgraph].issuperset(signature.outputs.values())
    )


def _read_signature(stored: Table, subgraphs: Sequence[Subgraph]) -> Signature:
    with located(f"signature {stored.signature_key!r}"):
        check_indices([stored.subgraph_index], len(subgraphs), "its graph", "subgraph")
        subgraph = subgraphs[stored.subgraph_index]
        inputs = _named_tensors(stored.inputs, subgraph, "input")
        outputs = _named_tensors(stored.outputs, subgraph, "output")
    return Signature(stored.signature_key, subgraph.index, inputs, outputs)


def _named_tensors(entries: Sequence[Table], subgraph: Subgraph, role: str) -> Mapping[str, int]:
    named = {entry.name: entry.tensor_index for entry in entries}
    check_indices(named.values(), len(subgraph.tensors), f"an {role}", "tensor")
    return MappingProxyType(named)
