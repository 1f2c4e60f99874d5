import contextlib
import random

import pytest
from flatbuffers import flexbuffers

from circlet import ModelError
from circlet.model import read_flex_attributes, read_flexbuffer_map

OPTIONS = {"count": -3, "ratio": 0.5, "on": True, "name": "é", "blob": b"\0", "list": [1, {"a": 2}]}
# As the converter writes FlexStringSplit with skip_empty off.
STRING_SPLIT = (
    b"\x0bStringSplit\0\x32\x12\x0bStringSplit\x1a\0\x1a\0\x2a\x10\x0a\x0askip_empty\x12\x02\x28\0"
    b"\x32\x0d\x0a\x0bStringSplit\0\x02\x41\x35\x14\x14\x04\x28\x01"
)


def flex_options(node):
    """A vector of two strings with one-byte widths; the builder would take only UTF-8."""
    strings = b"\x01N\0" + bytes([len(node)]) + node + b"\0"
    return strings + bytes([2, len(strings), len(strings) - 2]) + b"\x14\x14\x04\x28\x01"


def attribute(value):
    entry = b"\x0a\x01a\x12" + bytes([len(value)]) + value
    return b"\x2a" + bytes([len(entry)]) + entry


def test_map():
    assert read_flexbuffer_map(bytes(flexbuffers.Dumps(OPTIONS))) == OPTIONS
    assert read_flexbuffer_map(b"") == {}


def test_typed_vectors():
    builder = flexbuffers.Builder()
    with builder.Map():
        builder.TypedVectorFromElements("typed", [1, 2, 300])
        builder.FixedTypedVectorFromElements("fixed", [0.5, 2.0])
    assert read_flexbuffer_map(bytes(builder.Finish())) == {"typed": [1, 2, 300], "fixed": [0.5, 2]}


def test_flex_attributes_from_the_converter():
    assert read_flex_attributes(STRING_SPLIT) == {"skip_empty": False}


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (b"\x18\xac\x02", {"a": 300}),
        (b"\x18" + b"\xff" * 9 + b"\x01", {"a": -1}),
        (b"\x28\x01", {"a": True}),
        (b"\x25\0\0\xc0\x3f", {"a": 1.5}),
        (b"\x12\x02\xff\0", {"a": b"\xff\0"}),
        (b"\x0a\x00", {"a": []}),
        (b"\x0a\x05\x1a\x03\x01\xac\x02", {"a": [1, 300]}),
        (b"\x0a\x04\x18\x01\x18\x02", {"a": [1, 2]}),
        (b"\x0a\x0a\x22\x08\0\0\xc0\x3f\0\0\0\xc0", {"a": [1.5, -2.0]}),
        (b"\x0a\x06\x12\x01x\x12\x01y", {"a": [b"x", b"y"]}),
        (b"\x3a\x00", {}),
    ],
)
def test_flex_attribute_values(stored, expected):
    assert read_flex_attributes(flex_options(attribute(stored))) == expected


@pytest.mark.parametrize(
    ("read", "data", "message"),
    [
        (read_flexbuffer_map, b"\x01", "the 1 bytes are no FlexBuffer"),
        (read_flexbuffer_map, bytes(flexbuffers.Dumps([1])), "expected a map, found list"),
        (read_flexbuffer_map, b"\x01\x00\x28\x02\x28\x01", "nested more than 16 deep"),
        (read_flex_attributes, STRING_SPLIT[:5], "the 5 bytes are no FlexBuffer"),
        (read_flex_attributes, bytes(flexbuffers.Dumps(["N"])), "name and its NodeDef"),
        (read_flex_attributes, flex_options(b"\x2a\x09a"), "field 5 of the NodeDef is cut short"),
        (read_flex_attributes, flex_options(b"\x18\xff"), "a number in the NodeDef has no end"),
    ],
)
def test_damage(read, data, message):
    with pytest.raises(ModelError, match=message):
        read(data)


def test_shared_vectors_buy_no_work():
    data, start = b"\0", 1
    for _ in range(12):  # each vector lists the one before it eight times
        first = len(data) + 1
        data += bytes([8, *(first + place - start for place in range(8))]) + b"\x28" * 8
        start = first
    with pytest.raises(ModelError, match="refers to the same bytes so often"):
        read_flexbuffer_map(data + bytes([len(data) - start, 0x28, 1]))


@pytest.mark.parametrize(
    ("read", "original"),
    [(read_flexbuffer_map, flexbuffers.Dumps(OPTIONS)), (read_flex_attributes, STRING_SPLIT)],
)
def test_mutated_bytes_raise_only_model_errors(read, original):
    generator, accepted = random.Random(0), 0
    for _ in range(2000):
        data = bytearray(original)
        for _ in range(generator.randint(1, 3)):
            data[generator.randrange(len(data))] = generator.randrange(256)
        with contextlib.suppress(ModelError):
            accepted += isinstance(read(bytes(data)), dict)
    assert 0 < accepted < 2000
