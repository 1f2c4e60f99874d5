"""Writes a changed copy of a model, in its own format, and loses nothing else of the file."""

import io
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
from flatbuffers.builder import BuilderSizeError

from circlet.errors import UnsupportedError
from circlet.model.archives import opened_zip, read_member
from circlet.model.structure import Model
from circlet.model.unpacking import Packer, Unpacked
from circlet_schema import objects as schema

# The minimum and maximum, by subgraph and tensor.
Ranges = Mapping[tuple[int, int], tuple[float, float]]
_TAIL_ALIGNMENT = 64  # what follows the flatbuffer keeps its place within so many bytes


def write_model(
    model: Model, *, metadata: Mapping[str, bytes] | None = None, ranges: Ranges | None = None
) -> bytes:
    """The file, with these entries of metadata added or replaced, and these tensors' ranges."""
    unpacked = Unpacked(model)
    for name, data in (metadata or {}).items():
        _set_metadata(unpacked.root, name, data)
    for (subgraph, index), (low, high) in (ranges or {}).items():
        tensor = unpacked.root.subgraphs[subgraph].tensors[index]
        tensor.quantization = tensor.quantization or schema.QuantizationParametersT()
        tensor.quantization.min, tensor.quantization.max = np.array([[low], [high]], np.float32)
    return _assemble(model, unpacked)


def _set_metadata(root: Any, name: str, data: bytes) -> None:
    """An older entry gives up its buffer, unless something else reads that."""
    entries, buffers = root.metadata or [], root.buffers or [schema.BufferT()]
    others = [entry for entry in entries if entry.name != name.encode()]
    tensors = [tensor for subgraph in root.subgraphs for tensor in subgraph.tensors or ()]
    free = {entry.buffer for entry in entries} - {0, *(user.buffer for user in others + tensors)}
    index = min(free, default=len(buffers))
    buffers[index : index + 1] = [schema.BufferT(np.frombuffer(data, np.uint8))]
    root.metadata, root.buffers = [*others, schema.MetadataT(name.encode(), index)], buffers


def _assemble(model: Model, unpacked: Unpacked) -> bytes:
    """The flatbuffer, then the data that followed it, then the archive of associated files."""
    pointers = _pointers(unpacked.root)
    start = min([unpacked.end, *(getattr(table, field) for table, field, _ in pointers)])
    needed = max([unpacked.end, *(getattr(table, field) + size for table, field, size in pointers)])
    stop = needed + _archive_start(model.content[needed:])
    content, tail = _pack(model, unpacked.root), model.content[start:stop]
    if pointers:
        gap = bytes((start - len(content)) % _TAIL_ALIGNMENT)
        for table, field, _ in pointers:
            setattr(table, field, getattr(table, field) + len(content) + len(gap) - start)
        content = _pack(model, unpacked.root) + gap + tail  # as long as before
    elif tail.strip(b"\0"):
        content += tail
    return content if stop == len(model.content) else _with_archive(content, model)


def _pointers(root: Any) -> list[tuple[Any, str, int]]:
    """What points to data after the flatbuffer: the table, its field, and the data's size."""
    found = [(buffer, "offset", buffer.size) for buffer in root.buffers or ()]
    found += [
        (operator, "largeCustomOptionsOffset", operator.largeCustomOptionsSize)
        for subgraph in root.subgraphs
        for operator in subgraph.operators or ()
    ]
    return [(table, field, size) for table, field, size in found if getattr(table, field) > 1]


def _pack(model: Model, root: Any) -> bytes:
    builder = Packer(len(model.content))
    try:
        builder.Finish(root.Pack(builder), model.content[4:8])
    except (BuilderSizeError, MemoryError):
        raise UnsupportedError("the model is too large to write") from None
    return bytes(builder.Output())


def _archive_start(tail: bytes) -> int:
    """Where a zip archive starts in the rest of the file, or else its length."""
    if not zipfile.is_zipfile(io.BytesIO(tail)):
        return len(tail)
    with opened_zip(tail, "the associated files") as archive:
        return max(min((entry.header_offset for entry in archive.infolist()), default=len(tail)), 0)


def _with_archive(content: bytes, model: Model) -> bytes:
    """An archive counts its offsets from the start of the file, so it cannot simply be moved."""
    file = io.BytesIO()
    file.write(content)
    with (
        opened_zip(model.content, "the associated files") as old,
        zipfile.ZipFile(file, "w") as new,
    ):
        names = old.namelist()
        if len(set(names)) < len(names):
            raise UnsupportedError("cannot rewrite the model: two associated files have one name")
        new.comment = old.comment
        for entry in old.infolist():
            new.writestr(entry, read_member(old, entry.filename, model.limits, "archive_bytes"))
    return file.getvalue()
