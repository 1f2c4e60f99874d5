"""Records as bytes, and calls from Python into native code."""

import ctypes
import functools
import struct
from typing import Any

import numpy as np

from circlet.native.host import address_of_array
from circlet.native.routine import Address, Integer, Real

SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)
_FORMATS = {Address: "Q", Integer: "q", Real: "d"}


def pack_record(record: Any) -> bytes:
    layout, addresses = _layout_of(type(record))  # type: ignore[arg-type]
    fields = list(record)
    for position in addresses:
        fields[position] = 0 if fields[position] is None else address_of_array(fields[position])
    return layout.pack(*fields)


@functools.cache
def _layout_of(kind: type) -> tuple[struct.Struct, list[int]]:
    """With the positions of the addresses."""
    formats = "".join(_FORMATS[each] for each in kind.__annotations__.values())
    return struct.Struct(formats), [place for place, code in enumerate(formats) if code == "Q"]


def invoke(function: int, record: Any, items: int) -> int:
    """Call a routine once, by its address, with the GIL released."""
    packed = np.frombuffer(pack_record(record), np.int64)
    return SIGNATURE(function)(address_of_array(packed), 0, items)
