"""Numeric arrays in C or C++ source."""

import re
from pathlib import Path

import numpy as np

from circlet.data.formats.access import reading
from circlet.errors import InputError
from circlet.model.c_source import Array, find_arrays

# The first that a declaration has. Any other type, such as a typedef, gives bare numbers.
_TYPES = {
    r"float|float32_t": "float32",
    r"double": "float64",
    r"bool": "bool",
    r"uint8_t|unsigned\s+char|byte": "uint8",
    r"int8_t|q7_t|char": "int8",
    r"uint16_t|unsigned\s+short": "uint16",
    r"int16_t|q15_t|short": "int16",
}


def c_array_keys(path: Path) -> list[str]:
    return [array.name for array in _arrays(path)]


def read_c_array(path: Path, name: str) -> tuple[np.ndarray, bool]:
    """Flat, and whether it has the declared type."""
    found = [array for array in _arrays(path) if array.name == name]
    if len(found) != 1:
        raise InputError(f"{path}: it defines {len(found)} arrays called {name!r}, expected one")
    with reading(path, "a C array"):
        if not found[0].is_closed:
            raise ValueError(f"{name} does not end")
        numbers = np.array(found[0].numbers())
        words = (
            kind for word, kind in _TYPES.items() if re.search(rf"\b({word})\b", found[0].type)
        )
        if (dtype := next(words, None)) is None:
            return numbers, False
        if np.dtype(dtype).kind in "iu":  # 0xff in a char is -1
            bits = np.iinfo(dtype).bits
            for odd in numbers[
                (numbers % 1 != 0) | (numbers < -(2 ** (bits - 1))) | (numbers >= 2**bits)
            ]:
                raise ValueError(f"{name} is {dtype}, which cannot hold {odd}")
            numbers = numbers.astype(np.int64)
        return numbers.astype(dtype), True


def _arrays(path: Path) -> list[Array]:
    with reading(path, "C source"):
        content = path.read_bytes()
        if b"\0" in content:
            raise ValueError("it has zero bytes, as UTF-16 does")
        if not (arrays := find_arrays(content.decode("latin-1"))):
            raise ValueError("it defines no array")
    return arrays
