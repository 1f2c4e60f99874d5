"""Decodes a flatbuffer by the schema's layout, checking every offset.

The flatbuffers package has no verifier: it cuts strings short at the end of a file, and follows
shared offsets without limit.
"""

import struct
from types import SimpleNamespace
from typing import Any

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
_TABLE_COST = 8

# Where the formats collide, or one lacks what the other has, the schema says one thing only.
_TFLITE_TENSOR = {
    name: field for name, field in TABLES["Tensor"].items() if name != "compression_type"
} | {"external_buffer": (10, "uint32", 0)}
_TFLITE_SUBGRAPH = TABLES["SubGraph"] | {"debug_metadata_index": (5, "int32", -1)}
_TFLITE_DETAILS = {1: "CustomQuantization", 2: "BlockwiseQuantization", 3: "MultiAxisQuantization"}
_LAYOUTS: dict[str, Layout] = {
    "circle": (TABLES, UNIONS),
    "tflite": (
        TABLES | {"Tensor": _TFLITE_TENSOR, "SubGraph": _TFLITE_SUBGRAPH},
        UNIONS | {"QuantizationDetails": _TFLITE_DETAILS},
    ),
}


class WireReader:
    def __init__(
        self, content: bytes, file_format: str, limits: Limits, layout: Layout | None = None
    ) -> None:
        """`layout` is for a flatbuffer of another schema than a model's."""
        self.format = file_format
        self.budget = WorkBudget(len(content), limits)
        self._content = content
        self._listed_tables = 0
        self._tables, self._unions = layout or _LAYOUTS[file_format]

    def read_root(self) -> Table:
        return self._table("Model", self._follow(0, "Model"))

    def inline_or_appended(self, inline: np.ndarray, offset: int, size: int) -> memoryview:
        """Bytes that a table holds itself or, in a large model, points to after the flatbuffer."""
        if offset <= 1:
            return inline.data
        self._check_range(offset, size, "the data stored after the flatbuffer")
        return memoryview(self._content)[offset : offset + size]

    def _check_range(self, start: int, size: int, what: str) -> None:
        if start < 0 or start + size > len(self._content):
            raise ModelError(
                f"the file is truncated or damaged: {what} should be at bytes {start} to "
                f"{start + size}, but the file has {len(self._content)}"
            )

    def _scalar(self, code: str, position: int, what: str) -> Any:
        self._check_range(position, struct.calcsize(code), what)
        return struct.unpack_from("<" + code, self._content, position)[0]

    def _follow(self, position: int, what: str) -> int:
        return position + self._scalar("I", position, what)

    def _field_offsets(self, name: str, position: int) -> tuple[int, ...]:
        """The table's vtable: where each slot lies from `position`, or 0 if it is absent."""
        vtable = position - self._scalar("i", position, name)
        size = self._scalar("H", vtable, name)
        if size < 4 or size % 2:
            raise ModelError(f"the file is damaged: {name} at byte {position} is no table")
        self._check_range(vtable, size, name)
        known = max((slot + 1 for slot, _, _ in self._tables[name].values()), default=0)
        stored = min(size // 2 - 2, known)
        return struct.unpack_from(f"<{stored}H", self._content, vtable + 4) + (0,) * (
            known - stored
        )

    def _table(self, name: str, position: int) -> Table:
        self.budget.spend(_TABLE_COST)
        offsets = self._field_offsets(name, position)
        fields = {}
        for field, (slot, kind, default) in self._tables[name].items():
            if kind in self._unions and offsets[slot - 1]:
                tag = self._scalar("B", position + offsets[slot - 1], name)
                kind = self._unions[kind].get(tag, kind)
            if not offsets[slot] or kind in self._unions:  # absent, or of a later schema
                fields[field] = absent_value(kind, default)
            else:
                fields[field] = self._value(kind, position + offsets[slot], f"{name}.{field}")
        return Table(table=name, **fields)

    def _value(self, kind: str, position: int, what: str) -> Any:
        if kind in _CODES:
            return self._scalar(_CODES[kind], position, what)
        target = self._follow(position, what)
        if kind in self._tables:
            return self._table(kind, target)
        if kind == "string":
            return str(self._array("B", target, what).data, "utf-8", "replace")
        element = kind[1:-1]
        if element in _CODES:
            return self._array(_CODES[element], target, what)
        offsets = self._array("I", target, what)
        self._listed_tables += len(offsets)
        self.budget.limits.check("tables", self._listed_tables, "the file lists {} or more tables")
        return [
            self._table(element, target + 4 * place + offset)
            for place, offset in enumerate(offsets.tolist(), start=1)
        ]

    def _array(self, code: str, position: int, what: str) -> np.ndarray:
        count = self._scalar("I", position, what)
        size = count * struct.calcsize(code)
        self._check_range(position + 4, size, what)
        if what != "Buffer.data":  # only viewed, and writers do share equal weights
            self.budget.spend(size)
        return np.frombuffer(self._content, "<" + code, count, position + 4)


_NO_NUMBERS = np.frombuffer(b"", np.uint8)


def absent_value(kind: str, default: float | None) -> Any:
    if kind == "string":
        return ""
    if kind.startswith("["):
        return _NO_NUMBERS if kind[1:-1] in _CODES else []
    return default
