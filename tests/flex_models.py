"""Flex operators, as the converter writes them."""

import struct

import numpy as np

from comparison import Constant, Input, Output, assert_gives, feed, single_operator


def flex_options(name, attributes):
    """A FlexBuffer vector of the name and a NodeDef, with four bytes to each number."""
    entries = (_field(1, key.encode()) + _field(2, _attribute(v)) for key, v in attributes.items())
    node = _field(2, name.encode()) + b"".join(_field(5, entry) for entry in entries)
    first, second = (
        struct.pack("<I", len(text)) + text + bytes(4 - len(text) % 4)
        for text in (name.encode(), node)
    )
    vector = struct.pack("<3I2B2x", 2, len(first + second), len(second) + 4, 0x16, 0x16)
    return first + second + vector + struct.pack("<I2B", 12, 0x2A, 4)


def flex_model(name, inputs, outputs, **attributes):
    return single_operator(
        f"Flex{name}", inputs, outputs, custom_options=flex_options(name, attributes)
    )


def assert_flex_gives(name, inputs, expected, tolerance=1e-5, **attributes):
    """Arrays are fed in the run, and plain numbers and lists are constants."""
    inputs = [as_operand(value) for value in inputs]
    outputs = [Output(type=np.asarray(value).dtype) for value in expected]
    assert_gives(flex_model(name, inputs, outputs, **attributes), feed(inputs), expected, tolerance)


def as_operand(value):
    if isinstance(value, Input | Constant):
        return value
    return Input(value) if isinstance(value, np.ndarray) else Constant(value)


def _attribute(value):
    if isinstance(value, list | tuple):
        return _field(1, _field(3, b"".join(map(_varint, value))))
    if isinstance(value, str):
        return _field(2, value.encode())
    if isinstance(value, float):
        return b"\x25" + struct.pack("<f", value)
    return (b"\x28" if isinstance(value, bool) else b"\x18") + _varint(value)


def _field(number, content):
    return bytes([8 * number + 2]) + _varint(len(content)) + content


def _varint(number):
    rest, low = divmod(number % 2**64, 128)
    return bytes([low + 128]) + _varint(rest) if rest else bytes([low])
