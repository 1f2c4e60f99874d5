"""All that native code needs to know of the operating system, CPython and numpy's internals."""

import ctypes
import functools
import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy._core import _multiarray_umath  # type: ignore[attr-defined]

from circlet.errors import UnsupportedError

# Words of numpy's PyArrayObject after the object header, and its flags. Both are stable ABI.
OBJECT_HEADER_WORDS = object.__basicsize__ // 8
ARRAY_DATA, ARRAY_RANK, ARRAY_SHAPE, ARRAY_DTYPE, ARRAY_FLAGS = 0, 1, 2, 5, 6
CONTIGUOUS_AND_ALIGNED = 0x101
_PYARRAY_EMPTY = 184  # its place in numpy's table of C functions
_METH_FASTCALL = 0x80
_PF_ARM_V82_DP = 43  # Windows' number for Arm's dot-product instructions

# `time.perf_counter_ns` in C, which needs no GIL. The newer one writes through a pointer.
CLOCK_TAKES_POINTER = sys.version_info >= (3, 13)
CLOCK = "PyTime_PerfCounterRaw" if CLOCK_TAKES_POINTER else "_PyTime_GetPerfCounter"


def _python_api(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


# The interpreter's own kind of lock works on every platform, and without the GIL.
new_lock = _python_api("PyThread_allocate_lock", ctypes.c_int64)
_new_function = _python_api(
    "PyCFunction_NewEx", ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
)
_FUNCTION_NAME = ctypes.create_string_buffer(b"run")
_definitions: dict[int, ctypes.Array] = {}


def _has_known_layout() -> bool:
    """Whether an array's object has its fields where the constants above say."""
    array = np.zeros((3, 5), np.int16)
    if sys.implementation.name != "cpython" or ctypes.sizeof(ctypes.c_void_p) != 8:
        return False
    words = (ctypes.c_int64 * 8).from_address(id(array) + 8 * (OBJECT_HEADER_WORDS - 1))
    found = [words[1 + word] for word in (ARRAY_DATA, ARRAY_DTYPE)]
    found += [words[0], words[1 + ARRAY_RANK] % 2**32, words[1 + ARRAY_FLAGS] % 2**16]
    expected = [_interface_address(array), id(array.dtype), id(np.ndarray), 2, array.flags.num]
    return found == expected and _read_word(words[1 + ARRAY_SHAPE] + 8).value == 5


def _interface_address(array: np.ndarray) -> int:
    return array.__array_interface__["data"][0]


def _object_address(array: np.ndarray) -> int:
    """Ten times as fast, and planning asks for several addresses in each step."""
    return _read_word(id(array) + _DATA_OFFSET).value


_read_word, _DATA_OFFSET = ctypes.c_int64.from_address, 8 * (OBJECT_HEADER_WORDS + ARRAY_DATA)
# Without it there are no entries, and Python does their work.
HAS_KNOWN_LAYOUT = _has_known_layout()
address_of_array = _object_address if HAS_KNOWN_LAYOUT else _interface_address


def require_64_bits() -> None:
    if ctypes.sizeof(ctypes.c_void_p) != 8:
        raise UnsupportedError("circlet needs a 64-bit Python, and this one is 32-bit")


def c_function(name: str) -> int:
    """The address of a function of Python's C API."""
    return ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value or 0


@functools.cache
def empty_array_function() -> int:
    """The address of numpy's PyArray_Empty."""
    open_capsule = _python_api(
        "PyCapsule_GetPointer", ctypes.POINTER(ctypes.c_int64), ctypes.py_object, ctypes.c_char_p
    )
    return open_capsule(_multiarray_umath._ARRAY_API, None)[_PYARRAY_EMPTY]


def builtin_function(address: int, this: object) -> Callable[..., Any]:
    """Of native code with the signature `(this, arguments, count)`. It keeps `this` alive."""
    return _new_function(ctypes.addressof(_definition(address)), this, None)


def _definition(address: int) -> ctypes.Array:
    """A PyMethodDef: name, function, flags, documentation. It must never be freed."""
    fields = ctypes.addressof(_FUNCTION_NAME), address, _METH_FASTCALL, 0
    # Unlike functools.cache, this gives two threads that come at once the same one.
    return _definitions.setdefault(address, (ctypes.c_int64 * 4)(*fields))


def has_arm_dot_products() -> bool:
    if sys.platform == "win32" and "(ARM64)" in sys.version:  # numpy does not look there
        return bool(ctypes.windll.kernel32.IsProcessorFeaturePresent(_PF_ARM_V82_DP))
    return bool(_multiarray_umath.__cpu_features__.get("ASIMDDP"))


def processor_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
