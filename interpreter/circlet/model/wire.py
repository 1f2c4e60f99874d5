"""Decodes a flatbuffer by the schema's layout, checking every offset.

The flatbuffers package has no verifier: it cuts strings short at the end of a file, and follows
shared offsets without limit.
"""

import struct
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from circlet.errors import ModelError
from circlet.model.checks import WorkBudget
from circlet.settings import Limits
from circlet_schema.layout import ENUMS, TABLES, UNIONS

# A decoded table: its fields by the schema's names, and its own name as `table`. Enums are numbers,
# vectors are read-only arrays or lists of tables, and an absent table is None.
Table = SimpleNamespace
Layout = tuple[dict[str, Any], dict[str, dict[int, str]]]  # tables and unions, by name

_SCALAR_CODES = {
    "bool": "?",
    "int8": "b",
    "uint8": "B",
    "uint16": "H",
    "int32": "i",
    "uint32": "I",
    "int64": "q",
    "uint64": "Q",
    "float32": "f",
}
_CODES = _SCALAR_CODES | {name: _SCALAR_CODES[stored] for name, (stored, _) in ENUMS.items()}
_STRUCTS = {code: struct.Struct("<" + code) for code in _SCALAR_CODES.values()}
_VECTOR_TYPES = {f"[{kind}]": np.dtype("<" + code) for kind, code in _CODES.items()}
_read_offset = _STRUCTS["I"].unpack_from
_TABLE_COST = 8

# Where the formats collide, or one lacks what the other has, the schema says one thing only.
_TFLITE_TENSOR = {
    name: field for name, field in TABLES["Tensor"].items() if name != "compression_type"
} | {"external_buffer": (10, "uint32", 0)}
_TFLITE_SUBGRAPH = TABLES["SubGraph"] | {"debug_metadata_index": (5, "int32", -1)}
_TFLITE_DETAILS = {1: "CustomQuantization", 2: "BlockwiseQuantization", 3: "MultiAxisQuantization"}
LAYOUTS: dict[str, Layout] = {
    "circle": (TABLES, UNIONS),
    "tflite": (
        TABLES | {"Tensor": _TFLITE_TENSOR, "SubGraph": _TFLITE_SUBGRAPH},
        UNIONS | {"QuantizationDetails": _TFLITE_DETAILS},
    ),
}


class _Form(NamedTuple):
    """Which fields the tables of one vtable have, and where."""

    defaults: dict[str, Any]
    scalars: list[tuple[str, int, Callable[..., tuple]]]  # the field, its offset, and its reader
    references: list[tuple[str, int, str, int, str]]  # with the type, a union's tag, and a name
    size: int


class WireReader:
    def __init__(
        self, content: bytes, file_format: str, limits: Limits, layout: Layout | None = None
    ) -> None:
        """`layout` is for a flatbuffer of another schema than a model's."""
        self.format = file_format
        self.budget = WorkBudget(len(content), limits)
        self._content, self._size = content, len(content)
        self._forms: dict[tuple[str, int], _Form] = {}  # by table and vtable
        self._listed_tables = 0
        self._tables, self._unions = layout or LAYOUTS[file_format]

    def read_root(self) -> Table:
        return self._table("Model", self._scalar("I", 0, "Model"))

    def inline_or_appended(self, inline: np.ndarray, offset: int, size: int) -> memoryview:
        """Bytes that a table holds itself or, in a large model, points to after the flatbuffer."""
        if offset <= 1:
            return inline.data
        self._check_range(offset, size, "the data stored after the flatbuffer")
        return memoryview(self._content)[offset : offset + size]

    def _check_range(self, start: int, size: int, what: str) -> None:
        if start < 0 or start + size > self._size:
            raise ModelError(
                f"the file is truncated or damaged: {what} should be at bytes {start} to "
                f"{start + size}, but the file has {self._size}"
            )

    def _scalar(self, code: str, position: int, what: str) -> Any:
        self._check_range(position, _STRUCTS[code].size, what)
        return _STRUCTS[code].unpack_from(self._content, position)[0]

    def _table(self, name: str, position: int) -> Table:
        self.budget.spend(_TABLE_COST)
        content, vtable = self._content, position - self._scalar("i", position, name)
        form = self._forms.get((name, vtable)) or self._read_form(name, vtable, position)
        if position + form.size > self._size:
            self._check_range(position, form.size, name)
        table = Table(**form.defaults)
        fields = table.__dict__
        for field, offset, unpack in form.scalars:
            fields[field] = unpack(content, position + offset)[0]
        for field, offset, kind, tag_offset, what in form.references:
            if tag_offset:
                kind = self._unions[kind].get(content[position + tag_offset], "")
            if kind:  # or else it is of a later schema
                target = position + offset + _read_offset(content, position + offset)[0]
                fields[field] = self._value(kind, target, what)
        return table

    def _read_form(self, name: str, vtable: int, position: int) -> _Form:
        """Tables share vtables, so what follows from one is worked out once."""
        offsets = self._field_offsets(name, vtable, position)
        defaults: dict[str, Any] = {"table": name}
        scalars, references, size = [], [], 0
        for field, (slot, kind, default) in self._tables[name].items():
            defaults[field], offset = absent_value(kind, default), offsets[slot]
            tag_offset = offsets[slot - 1] if kind in self._unions else 0
            if offset and kind in _CODES:
                scalars.append((field, offset, _STRUCTS[_CODES[kind]].unpack_from))
                size = max(size, offset + _STRUCTS[_CODES[kind]].size)
            elif offset and (tag_offset or kind not in self._unions):
                references.append((field, offset, kind, tag_offset, f"{name}.{field}"))
                size = max(size, offset + 4, tag_offset + 1)
        form = self._forms[name, vtable] = _Form(defaults, scalars, references, size)
        return form

    def _field_offsets(self, name: str, vtable: int, position: int) -> tuple[int, ...]:
        """Where each slot lies from the table's start, or 0 if it is absent."""
        size = self._scalar("H", vtable, name)
        if size < 4 or size % 2:
            raise ModelError(f"the file is damaged: {name} at byte {position} is no table")
        self._check_range(vtable, size, name)
        known = max((slot + 1 for slot, _, _ in self._tables[name].values()), default=0)
        stored = min(size // 2 - 2, known)
        return struct.unpack_from(f"<{stored}H", self._content, vtable + 4) + (0,) * (
            known - stored
        )

    def _value(self, kind: str, position: int, what: str) -> Any:
        if kind in _VECTOR_TYPES:
            dtype = _VECTOR_TYPES[kind]
            count = self._length(position, dtype.itemsize, what)
            return np.frombuffer(self._content, dtype, count, position + 4)
        if kind == "string":
            end = position + 4 + self._length(position, 1, what)
            return str(self._content[position + 4 : end], "utf-8", "replace")
        if kind in self._tables:
            return self._table(kind, position)
        count = self._length(position, 4, what)
        self._listed_tables += count
        self.budget.limits.check("tables", self._listed_tables, "the file lists {} or more tables")
        element, offsets = kind[1:-1], struct.unpack_from(f"<{count}I", self._content, position + 4)
        return [
            self._table(element, position + 4 * place + offset)
            for place, offset in enumerate(offsets, start=1)
        ]

    def _length(self, position: int, element_size: int, what: str) -> int:
        """Of the vector there, which must lie within the file."""
        if position + 4 > self._size:
            self._check_range(position, 4, what)
        count = _read_offset(self._content, position)[0]
        if position + 4 + count * element_size > self._size:
            self._check_range(position + 4, count * element_size, what)
        if what != "Buffer.data":  # only viewed, and writers do share equal weights
            self.budget.spend(count * element_size)
        return count


_NO_NUMBERS = np.frombuffer(b"", np.uint8)


def absent_value(kind: str, default: float | None) -> Any:
    if kind == "string":
        return ""
    if kind.startswith("["):
        return _NO_NUMBERS if kind[1:-1] in _CODES else ()
    return default
