"""A checked model as the objects of flatc's bindings, with all that they would drop."""

import re
from functools import cache
from typing import Any

import flatbuffers
import numpy as np
from flatbuffers import number_types

from circlet.errors import ModelError, UnsupportedError
from circlet.model.structure import Model
from circlet.model.wire import LAYOUTS
from circlet_schema import objects as schema
from circlet_schema.layout import ENUMS

_ALIGNMENT = 16
# Slots that files use and the bindings skip: retired fields, and one that TFLite uses otherwise.
_RETIRED = {"SignatureDef": {3: "string"}, "ResizeBilinearOptions": {0: "int32", 1: "int32"}}
_SKIPPED = {
    "circle": _RETIRED | {"SubGraph": {5: "int8"}},
    "tflite": _RETIRED | {"SubGraph": {5: "int32"}},
}
_Fields = list[tuple[int, str, Any]]  # slot, type and value


class Packer(flatbuffers.Builder):
    """Writes the objects of an `Unpacked` again."""

    def __init__(self, size: int) -> None:
        super().__init__(min(size, self.MAX_BUFFER_SIZE))
        self.further_fields: _Fields = []  # of the next table to end
        self._written: dict[tuple[int, int], int] = {}

    def CreateNumpyVector(self, x: np.ndarray) -> int:
        """Bytes that were shared stay so. All are aligned: flatc's Python ignores `force_align`."""
        if x.dtype != np.uint8:
            return super().CreateNumpyVector(x)
        place = x.ctypes.data, x.size
        if place not in self._written:
            self.Prep(_ALIGNMENT, x.size)
            self._written[place] = super().CreateNumpyVector(x)
        return self._written[place]

    def EndObject(self) -> int:
        for slot, kind, value in self.further_fields:
            if kind == "string":
                self.PrependUOffsetTRelativeSlot(slot, value, 0)
            else:
                self.PrependSlot(_flags(kind), slot, value, None)
        self.further_fields = []
        return super().EndObject()


class _Written(int):
    """Stands for a table that is in the builder already."""

    def Pack(self, builder: Packer) -> int:
        return int(self)


def _keep_fields(table: Any, fields: _Fields) -> None:
    """Makes an object write `fields` too. Its children go first, so it is the next table to end."""

    def pack(builder: Packer) -> int:
        members = {name: value for name, value in vars(table).items() if name != "Pack"}
        for name, value in members.items():
            if isinstance(value, list):
                members[name] = [_Written(child.Pack(builder)) for child in value]
        builder.further_fields = [
            (slot, kind, builder.CreateString(value) if kind == "string" else value)
            for slot, kind, value in fields
        ]
        return type(table)(**members).Pack(builder)

    table.Pack = pack


class Unpacked:
    """`root` is a `ModelT`, and `end` is where the flatbuffer ends in the file."""

    def __init__(self, model: Model) -> None:
        self._content, self._skipped = model.content, _SKIPPED[model.format]
        self._tables, self._unions = LAYOUTS[model.format]
        self.end = 0
        try:
            self.root = schema.ModelT.InitFromPackedBuf(model.content)
            self._complete("Model", schema.Model.GetRootAs(model.content)._tab.Pos, self.root)
        except UnsupportedError:
            raise
        except Exception as error:  # the loader does not check the fields that it never reads
            raise ModelError(f"the file is damaged: {error}") from None

    def _complete(self, name: str, position: int, table: Any) -> None:
        """Walks the file beside its objects."""
        stored = flatbuffers.Table(self._content, position)
        vtable = position - stored.Get(number_types.SOffsetTFlags, position)
        vtable_size, size, *offsets = np.frombuffer(
            self._content, "<u2", stored.Get(number_types.VOffsetTFlags, vtable) // 2, vtable
        ).tolist()
        self.end = max(self.end, vtable + vtable_size, position + size)
        present = {slot: offset for slot, offset in enumerate(offsets) if offset}
        if kept := self._take_skipped(name, stored, present):
            _keep_fields(table, kept)
        for field, (slot, kind, _) in self._tables[name].items():
            offset = present.pop(slot, 0)
            if kind in self._unions:
                tag = self._content[position + present.pop(slot - 1)] if slot - 1 in present else 0
                if offset and tag:
                    self._complete_union(
                        kind, tag, stored.Indirect(position + offset), table, field
                    )
            elif offset:
                self._complete_field(kind, stored, offset, table, field)
        if present:
            raise _refusal(f"{name} has a field in slot {min(present)}")

    def _take_skipped(self, name: str, stored: Any, present: dict[int, int]) -> _Fields:
        fields = []
        for slot, kind in self._skipped.get(name, {}).items():
            if offset := present.pop(slot, 0):
                if kind == "string":
                    self._pass_vector(stored, offset, 1)
                place = stored.Pos + offset
                value = (
                    stored.String(place) if kind == "string" else stored.Get(_flags(kind), place)
                )
                fields.append((slot, kind, value))
        return fields

    def _complete_union(self, union: str, tag: int, position: int, table: Any, field: str) -> None:
        if (name := self._unions[union].get(tag)) is None:
            raise _refusal(f"{union} has a member with the tag {tag}")
        # The bindings go by Circle's tags.
        member = getattr(schema, f"{name}T").InitFromBuf(self._content, position)
        setattr(table, _attribute(field), member)
        self._complete(name, position, member)

    def _complete_field(self, kind: str, stored: Any, offset: int, table: Any, field: str) -> None:
        element = kind.strip("[]")
        if field == "external_buffer":
            if stored.Get(_flags(kind), stored.Pos + offset):
                raise UnsupportedError("cannot rewrite a model whose data lies in other files")
        elif kind in self._tables:
            child = getattr(table, _attribute(field))
            self._complete(kind, stored.Indirect(stored.Pos + offset), child)
        elif element in self._tables:
            start = self._pass_vector(stored, offset, 4)
            for place, child in enumerate(getattr(table, _attribute(field))):
                self._complete(element, stored.Indirect(start + 4 * place), child)
        elif kind == "string" or kind != element:
            self._pass_vector(stored, offset, 1 if kind == "string" else _flags(element).bytewidth)

    def _pass_vector(self, stored: Any, offset: int, width: int) -> int:
        start = stored.Vector(offset)
        self.end = max(self.end, start + width * stored.VectorLen(offset))
        return start


def _refusal(fact: str) -> UnsupportedError:
    return UnsupportedError(f"cannot rewrite the model without loss: {fact}, of a newer schema")


@cache
def _flags(kind: str) -> Any:
    return getattr(number_types, f"{(ENUMS[kind][0] if kind in ENUMS else kind).title()}Flags")


@cache
def _attribute(field: str) -> str:
    return re.sub("_(.)", lambda match: match[1].upper(), field)
