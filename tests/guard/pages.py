"""Memory that ends or starts at an inaccessible page."""

import ctypes
import mmap
from collections import defaultdict
from contextlib import contextmanager

import numpy as np

_FENCE = 16 << 20  # only address space: a long stride must not step over it
_READ_WRITE = mmap.PROT_READ | mmap.PROT_WRITE
_mprotect = ctypes.CDLL(None, use_errno=True).mprotect
_mprotect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
_spare = defaultdict(list)  # by size


def bytes_at(start, size):
    return np.frombuffer((ctypes.c_char * size).from_address(start), np.uint8)


class _Pages:
    def __init__(self, size):
        self._mapping = mmap.mmap(-1, size + 2 * _FENCE, mmap.MAP_PRIVATE, prot=0)
        self.size = size
        self.start = np.frombuffer(self._mapping, np.uint8).ctypes.data + _FENCE
        self.protect(_READ_WRITE)
        self.bytes = bytes_at(self.start, size)

    def protect(self, access):
        if _mprotect(self.start, self.size, access):
            raise OSError(ctypes.get_errno(), "mprotect failed")


@contextmanager
def fenced(content, is_at_end, is_writable):
    """A copy of the bytes, and its address."""
    size = max(1 << content.size.bit_length(), mmap.PAGESIZE)
    try:
        pages = _spare[size].pop()
    except IndexError:
        pages = _Pages(size)
    offset = size - content.size if is_at_end else 0
    copy = pages.bytes[offset : offset + content.size]
    copy[:] = content
    if not is_writable:
        pages.protect(mmap.PROT_READ)
    yield copy, pages.start + offset
    if not is_writable:
        pages.protect(_READ_WRITE)
    _spare[size].append(pages)
