"""The element types: their names, their widths in a file, and how numpy holds them."""

import functools

import numpy as np

from circlet.errors import ModelError
from circlet_schema.layout import ENUMS

HUFFMAN = "huffman-compressed"
EXTERNAL = "externally stored"
MULTI_AXIS = "multi-axis quantised"

# Besides the schema's types, the stored forms that stand in `TensorSpec.type` in place of one.
UNSUPPORTED_TYPES = {
    **dict.fromkeys(("mxfp4", "mxint8"), "Circle does not define the byte layout of MX types"),
    **dict.fromkeys(
        ("ggml_q4_0", "ggml_q4_1", "ggml_q8_0", "ggml_q8_1"),
        "GGML blocks have no arithmetic in the reference runtimes",
    ),
    **dict.fromkeys(("float8_e4m3fn", "float8_e5m2"), "there are no kernels for 8-bit floats"),
    "variant": "only tensor lists run, and only between list operators, loops and branches",
    HUFFMAN: "export the model without weight compression",
    EXTERNAL: "circlet opens no file that a model names; export it with its weights inside",
    MULTI_AXIS: "scales must be per tensor, per channel, or per block of the last axis",
}

PACKED_BITS = {"int4": 4, "uint4": 4, "int2": 2}
_WIDENED = {"int4": "int8", "uint4": "uint8", "int2": "int8", "bfloat16": "float32"}
_NAMES = {code: name.lower() for code, name in ENUMS["TensorType"][1].items()}


def type_name(code: int) -> str:
    if code not in _NAMES:
        raise ModelError(f"element type {code} does not exist")
    return _NAMES[code].removeprefix("tflite_")


@functools.cache
def numpy_dtype(name: str) -> np.dtype:
    if name in ("string", "resource") or name in UNSUPPORTED_TYPES:
        return np.dtype(object)
    return np.dtype(_WIDENED.get(name, name))


@functools.cache
def integer_range(name: str) -> tuple[int, int]:
    """The least and the greatest value of an integer type."""
    limits = np.iinfo(numpy_dtype(name))
    spare_bits = limits.bits - PACKED_BITS.get(name, limits.bits)
    return limits.min >> spare_bits, limits.max >> spare_bits


def stored_bytes(name: str, count: int) -> int:
    """The size in a file of `count` numbers."""
    bits = 16 if name == "bfloat16" else PACKED_BITS.get(name, 8 * numpy_dtype(name).itemsize)
    return (count * bits + 7) // 8
