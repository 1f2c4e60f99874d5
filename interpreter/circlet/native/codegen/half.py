"""float16 to and from float32, in integer instructions, since not every CPU converts it."""

import numpy as np
from numpy.typing import DTypeLike

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Value

_REBIAS = 127 - 15
_INFINITY, _HALF_INFINITY = 0x7F800000, 0x7C00


def from_stored(code: Code, value: Value) -> Value:
    """float16 as float32, and any other type as it is."""
    if value.dtype != np.float16:
        return value
    bits = value.view(np.uint16).to(np.int32)
    moved = (bits & 0x7FFF) << 13
    finite = (moved.view(np.float32) * 2.0**_REBIAS).view(np.int32)
    size = code.select(moved < _HALF_INFINITY << 13, finite, moved | _INFINITY)
    return (size | (bits & 0x8000) << 16).view(np.float32)


def to_stored(code: Code, value: Value, dtype: DTypeLike) -> Value:
    """`value.to(dtype)`, but also from float32 to the nearest float16, halves to even."""
    if np.dtype(dtype) != np.float16:
        return value.to(dtype)
    bits = value.view(np.int32)
    size = bits & 2**31 - 1
    # Beside a half, a float32's last place is that of a subnormal float16.
    subnormal = (size.view(np.float32) + 0.5).view(np.int32) - (126 << 23)
    normal = (size - (_REBIAS << 23) + 0xFFF + (size >> 13 & 1)) >> 13
    result = code.select(size < _REBIAS + 1 << 23, subnormal, code.at_most(normal, _HALF_INFINITY))
    result = code.select(size <= _INFINITY, result, _HALF_INFINITY | 0x200)
    return (result | bits >> 16 & 0x8000).to(np.uint16).view(np.float16)
