"""Custom options: FlexBuffers, and the protocol buffer inside those of a Flex operator."""

import struct
from collections.abc import Iterator
from typing import Any

from circlet.errors import ModelError
from circlet.model.checks import WorkBudget, located

_MAX_DEPTH = 16
_NODE_ATTRIBUTE = 5  # field numbers of TensorFlow's NodeDef and its map entries
_KEY, _VALUE = 1, 2
_LIST, _STRING, _INTEGER, _FLOAT, _BOOL, _TYPE = range(1, 7)  # those of AttrValue and its lists
_VARINT, _SIZED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
# The flexbuffers module verifies nothing, so damage shows as whatever its next step raises.
_DAMAGE = (ArithmeticError, AssertionError, LookupError, TypeError, ValueError, struct.error)


def read_custom_options(name: str, data: bytes) -> dict[str, Any]:
    """In the form that an operator of this name keeps them."""
    return (read_flex_attributes if name.startswith("Flex") and data else read_flexbuffer_map)(data)


def read_flexbuffer_map(data: bytes) -> dict[str, Any]:
    """Vectors become lists, strings `str` and blobs `bytes`. No bytes at all are an empty map."""
    if not data:
        return {}
    with located("damaged custom options"):
        value = _read_flexbuffer(data, raw_strings=False)
        if not isinstance(value, dict):
            raise ModelError(f"expected a map, found {type(value).__name__}")
    return value


def read_flex_attributes(data: bytes) -> dict[str, Any]:
    """Those that are bool, int, float, bytes, a type (TensorFlow's number) or a list of such."""
    with located("damaged Flex options"):
        match _read_flexbuffer(data, raw_strings=True):
            case [bytes(), bytes(node)]:
                entries = (entry for number, entry in _fields(node) if number == _NODE_ATTRIBUTE)
                attributes = dict(map(_attribute, entries))
                return {name: value for name, value in attributes.items() if value is not None}
        raise ModelError("expected the operator's name and its NodeDef")


def _read_flexbuffer(data: bytes, raw_strings: bool) -> Any:
    from flatbuffers import flexbuffers  # few models need it

    budget = WorkBudget(len(data))

    def spent(value: Any) -> Any:
        budget.spend(len(value))
        return value

    def unfold(item: Any, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            raise ModelError(f"values are nested more than {_MAX_DEPTH} deep")
        if item.IsMap or item.IsKey:  # the module copies the rest of the data to find a key's end
            budget.spend(len(data) // 256)
        if item.IsMap:
            keys, values = unfold_all(item.AsMap.Keys, depth), unfold_all(item.AsMap.Values, depth)
            return dict(zip(keys, values, strict=True))
        if item.IsVector:
            return unfold_all(item.AsVector, depth)
        if item.IsTypedVector or item.IsFixedTypedVector:
            vector = item.AsTypedVector if item.IsTypedVector else item.AsFixedTypedVector
            return unfold_all(vector, depth)
        if item.IsString and raw_strings:
            return spent(bytes(item.AsStringBytes))
        if item.IsBlob:
            return spent(bytes(item.AsBlob))
        return spent(item.Value) if item.IsString or item.IsKey else item.Value

    def unfold_all(vector: Any, depth: int) -> list[Any]:
        return [unfold(vector[index], depth + 1) for index in range(len(spent(vector)))]

    try:
        return unfold(flexbuffers.GetRoot(data), 0)
    except _DAMAGE:
        raise ModelError(f"the {len(data)} bytes are no FlexBuffer") from None


def _attribute(entry: int | bytes) -> tuple[str, Any]:
    fields = dict(_fields(entry))
    key = fields.get(_KEY)
    if not isinstance(key, bytes):
        raise ModelError("an attribute has no name")
    value: Any = None
    for number, stored in _fields(fields.get(_VALUE, b"")):
        if number == _LIST:
            value = [item for field in _fields(stored) for item in _values(*field)]
        else:
            value = next(_values(number, stored), value)
    return key.decode(errors="replace"), value


def _values(number: int, stored: int | bytes) -> Iterator[Any]:
    """What one field holds. A list packs its numbers into one."""
    if number in (_INTEGER, _TYPE, _BOOL):
        for value in _varints(stored) if isinstance(stored, bytes) else [stored]:
            yield bool(value) if number == _BOOL else (value + 2**63) % 2**64 - 2**63
    elif isinstance(stored, bytes) and number == _FLOAT and len(stored) % 4 == 0:
        yield from struct.unpack(f"<{len(stored) // 4}f", stored)
    elif isinstance(stored, bytes) and number == _STRING:
        yield stored


def _varints(packed: bytes) -> Iterator[int]:
    position = 0
    while position < len(packed):
        value, position = _varint(packed, position)
        yield value


def _fields(message: int | bytes) -> Iterator[tuple[int, int | bytes]]:
    """The numbered fields of a protocol buffer."""
    if isinstance(message, int):
        raise ModelError("the NodeDef has a number in place of a message")
    position = 0
    while position < len(message):
        tag, position = _varint(message, position)
        number, encoding = divmod(tag, 8)
        if encoding == _VARINT:
            value, position = _varint(message, position)
            yield number, value
            continue
        if encoding == _SIZED:
            size, position = _varint(message, position)
        elif encoding in _FIXED_SIZES:
            size = _FIXED_SIZES[encoding]
        else:
            raise ModelError(f"field {number} of the NodeDef has the unknown encoding {encoding}")
        if position + size > len(message):
            raise ModelError(f"field {number} of the NodeDef is cut short")
        yield number, message[position : position + size]
        position += size


def _varint(message: bytes, position: int) -> tuple[int, int]:
    value = 0
    for place, byte in enumerate(message[position : position + 10]):
        value |= (byte & 0x7F) << (7 * place)
        if byte < 0x80:
            return value, position + place + 1
    raise ModelError("a number in the NodeDef has no end")
