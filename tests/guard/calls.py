"""A native call that runs on fenced copies of its arrays.

It runs twice: with every array against the page after it, and against the page before it. A stray
access kills the process. The passes differ in the poison in scratch's slack, and the second does
its items in another order, as threads might. Both must give the same bytes.
"""

import ctypes
import threading
import traceback
from contextlib import ExitStack
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.array_utils import byte_bounds

from circlet.native.host import address_of_array
from circlet.native.jit.linker import address_of
from circlet.native.memory import ALIGNMENT
from circlet.native.records import SIGNATURE
from guard.pages import bytes_at, fenced

NAN_BYTE, INTEGER_BYTE = 0xFF, 0x5A
faults = []  # an exception cannot pass through the native code that calls us


def poison(array):
    """NaN, or large integers. For a contiguous array."""
    if not array.dtype.hasobject:
        byte = NAN_BYTE if array.dtype.kind in "fc" else INTEGER_BYTE
        array.reshape(-1).view(np.uint8)[:] = byte


@dataclass
class Rights:
    """What the calls of one operator may write."""

    outputs: list = field(default_factory=list)
    updated: list = field(default_factory=list)  # outputs that hold an input at first
    scratch: list = field(default_factory=list)
    state: list = field(default_factory=list)

    def poison(self):
        for array in (*self.outputs, *self.scratch):
            poison(array)

    def may_write(self, array):
        return _overlaps(array, (*self.outputs, *self.updated, *self.scratch, *self.state))


@dataclass
class _Region:
    """The bytes of one field's array, or of several that overlap."""

    low: int
    high: int
    slack: int
    is_writable: bool
    words: list  # of the record


class Guarded:
    """Stands for a call's routine. Without `rights`, numpy's flags say what may be written."""

    def __init__(self, call, rights=None):
        self.call, self.rights = call, rights
        self._function = _named(SIGNATURE(address_of(call.routine)), repr(call.routine))
        self._callback = SIGNATURE(self._enter)
        self.address = ctypes.cast(self._callback, ctypes.c_void_p).value
        self._lock = threading.Lock()  # the threads that share a call take turns

    def _enter(self, record, begin, end):
        try:
            with self._lock:
                words = bytes_at(record, 8 * len(self.call.record)).view(np.int64)
                return self._run(words, begin, end)
        except Exception:
            faults.append(f"{self.call.routine}\n{traceback.format_exc()}")
            return 1

    def _run(self, words, begin, end):
        regions = self._regions(words)
        status, results = self._both_passes(words, regions, begin, end)
        for region, result in zip([r for r in regions if r.is_writable], results, strict=True):
            self._copy_back(words, region, result)
        return status

    def _both_passes(self, words, regions, begin, end):
        status, results = self._pass(words, regions, True, [(begin, end)])
        middle = (begin + end) // 2
        is_divisible = self.call.cost and begin < middle
        shares = [(middle, end), (begin, middle)] if is_divisible else [(begin, end)]
        other_status, others = self._pass(words, regions, False, shares)
        assert bool(status) == bool(other_status), "one pass failed and the other did not"
        is_same = status or all(map(np.array_equal, results, others))
        assert is_same, "the result depends on slack, or on the order of the items"
        return status, results

    def _pass(self, words, regions, is_at_end, shares):
        """The status, and the bytes of each writable region."""
        moved, written, status = words.copy(), [], 0
        with ExitStack() as stack:
            for region in regions:
                size = region.high - region.low
                content = bytes_at(region.low, size + region.slack)
                copy, start = stack.enter_context(fenced(content, is_at_end, region.is_writable))
                for word in region.words:
                    moved[word] += start - region.low
                if region.is_writable:
                    copy[size:] = NAN_BYTE if is_at_end else INTEGER_BYTE
                    written.append(copy[:size])
            for share in shares:
                status |= self._function(address_of_array(moved), *share)
            return status, [copy.copy() for copy in written]

    def _copy_back(self, words, region, result):
        actual = bytes_at(region.low, result.size)
        for word in region.words:
            array, offset = self.call.record[word], words[word] - region.low
            target, source = (
                np.ndarray(array.shape, f"V{array.itemsize}", memory, offset, array.strides)
                for memory in (actual, result)
            )
            target[...] = source
        assert np.array_equal(actual, result), "it wrote between the elements of a view"

    def _regions(self, words):
        """Addresses come from the record, since an entry may have moved them."""
        regions = []
        for region in sorted(self._fields(words), key=lambda region: region.low):
            if regions and region.low < (last := regions[-1]).high:
                last.high, last.slack = max(last.high, region.high), max(last.slack, region.slack)
                last.is_writable |= region.is_writable
                last.words += region.words
            else:
                regions.append(region)
        return regions

    def _fields(self, words):
        scratch = self.rights.scratch if self.rights else []
        for word, array in _arrays(self.call):
            whole = next((block for block in scratch if np.may_share_memory(array, block)), None)
            shift = int(words[word]) - address_of_array(array)
            low, high = (end + shift for end in byte_bounds(array if whole is None else whole))
            is_writable = self.rights.may_write(array) if self.rights else array.flags.writeable
            slack = 0 if whole is None else ALIGNMENT
            yield _Region(low, high if array.size else low, slack, is_writable, [word])


def _named(function, name):
    """So that the traceback of a crash says which routine it was."""

    def call(*arguments):
        return function(*arguments)

    call.__code__ = call.__code__.replace(co_name=name)
    return call


def _arrays(call):
    return [(word, item) for word, item in enumerate(call.record) if isinstance(item, np.ndarray)]


def _overlaps(array, others):
    return any(np.may_share_memory(array, other) for other in others)
