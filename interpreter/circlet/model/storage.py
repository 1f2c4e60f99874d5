"""Where the file keeps its tensors' values."""

from typing import NamedTuple

from circlet.model.structure import Model
from circlet.model.wire import WireReader


class Stored(NamedTuple):
    buffer: int  # tensors may share one
    size: int  # in bytes, as packed, sparse or compressed
    is_appended: bool  # after the flatbuffer, as in models of over 2 GB


def stored_tensors(model: Model) -> list[dict[int, Stored]]:
    """For each subgraph, the tensors that have bytes in the file."""
    reader = WireReader(model.content, model.format)
    root = reader.read_root()
    filled = {
        number: Stored(number, len(data), item.offset > 1)
        for number, item in enumerate(root.buffers)
        if (data := reader.inline_or_appended(item.data, item.offset, item.size))
    }
    return [
        {k: filled[item.buffer] for k, item in enumerate(subgraph.tensors) if item.buffer in filled}
        for subgraph in root.subgraphs
    ]
