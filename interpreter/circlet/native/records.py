"""Records as bytes, and calls from Python into native code."""

import ctypes
import struct
from typing import Any

import numpy as np

from circlet.native.memory import address_of_array
from circlet.native.routine import Address, Integer, Real

SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)
_FORMATS = {Address: "Q", Integer: "q", Real: "d"}


def pack_record(record: Any) -> bytes:
    kinds = type(record).__annotations__.values()
    fields = [
        (0 if field is None else address_of_array(field)) if kind is Address else field
        for field, kind in zip(record, kinds, strict=True)
    ]
    return struct.pack("".join(_FORMATS[kind] for kind in kinds), *fields)


def invoke(function: int, record: Any, items: int) -> int:
    """Call a routine once, by its address, with the GIL released."""
    packed = np.frombuffer(pack_record(record), np.int64)
    return SIGNATURE(function)(address_of_array(packed), 0, items)


def c_function(name: str) -> int:
    """The address of a function of Python's C API."""
    return ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value or 0
