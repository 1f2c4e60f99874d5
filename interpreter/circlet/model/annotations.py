"""What TFLite metadata says about inputs and outputs: normalisation, sound format and labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from circlet.errors import ModelError
from circlet.model.archives import opened_zip, read_member
from circlet.model.structure import Model
from circlet.model.wire import Table, WireReader

_LABELS = 2, 3  # of the enum AssociatedFileType: by position, and by value as a detector's are

# The fields of tflite-support's metadata_schema.fbs that circlet uses: slot, type and default.
_TABLES: dict[str, Any] = {
    "Model": {"subgraphs": (3, "[SubGraphMetadata]", None)},
    "SubGraphMetadata": {
        "inputs": (2, "[TensorMetadata]", None),
        "outputs": (3, "[TensorMetadata]", None),
    },
    "TensorMetadata": {
        "content": (3, "Content", None),
        "process_units": (4, "[ProcessUnit]", None),
        "files": (6, "[AssociatedFile]", None),
    },
    "Content": {"audio": (1, "ContentProperties", None)},
    "AudioProperties": {"sample_rate": (0, "uint32", 0), "channels": (1, "uint32", 0)},
    "ProcessUnit": {"normalization": (1, "ProcessUnitOptions", None)},
    "NormalizationOptions": {"mean": (0, "[float32]", None), "std": (1, "[float32]", None)},
    "AssociatedFile": {"name": (0, "string", None), "type": (2, "int8", 0)},
}
_UNIONS = {
    "ContentProperties": {4: "AudioProperties"},
    "ProcessUnitOptions": {1: "NormalizationOptions"},
}


@dataclass(frozen=True)
class Annotation:
    """Of one tensor. What the metadata does not say is empty or 0."""

    mean: tuple[float, ...] = ()
    deviation: tuple[float, ...] = ()
    sample_rate: int = 0
    channels: int = 0
    label_file: str = ""


def read_annotations(model: Model, subgraph: int = 0) -> Mapping[int, Annotation]:
    """By tensor index. Loading does not read them, so a model runs even if they are damaged."""
    if "TFLITE_METADATA" not in model.metadata:
        return {}
    content = bytes(model.metadata["TFLITE_METADATA"])
    if content[4:8] != b"M001":
        raise ModelError(f"its identifier is {content[4:8]!r}, expected M001")
    described = (
        WireReader(content, "metadata", model.limits, (_TABLES, _UNIONS)).read_root().subgraphs
    )
    if subgraph >= len(described):
        return {}
    stored, graph = described[subgraph], model.subgraphs[subgraph]
    entries: dict[int, list[Table]] = {}
    for tables, indices in ((stored.inputs, graph.inputs), (stored.outputs, graph.outputs)):
        if tables and len(tables) != len(indices):
            raise ModelError(f"it describes {len(tables)} tensors, expected {len(indices)}")
        for index, table in zip(indices, tables, strict=False):
            entries.setdefault(index, []).append(table)  # an input may be an output too
    return {index: _annotation(tables) for index, tables in entries.items()}


def read_embedded_labels(model: Model, name: str) -> list[str]:
    """From the zip archive that follows the flatbuffer. A line's number is its class."""
    with opened_zip(model.content, f"the embedded file {name!r}") as archive:
        text = read_member(archive, name, model.limits, "text_bytes").decode("utf-8-sig")
    return [line.strip() for line in text.rstrip().split("\n")]


def _annotation(tables: Sequence[Table]) -> Annotation:
    fields: dict[str, Any] = {}
    for table in tables:
        if table.content and (audio := table.content.audio):
            fields |= {"sample_rate": audio.sample_rate, "channels": audio.channels}
        for options in filter(None, (unit.normalization for unit in table.process_units)):
            fields |= {
                "mean": tuple(options.mean.tolist()),
                "deviation": tuple(options.std.tolist()),
            }
        # Further label files are translations.
        if names := [file.name for file in table.files if file.type in _LABELS]:
            fields["label_file"] = names[0]
    return Annotation(**fields)
