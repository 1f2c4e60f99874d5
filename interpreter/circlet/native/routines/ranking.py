"""Integers that order values of any type, a binary search, and a binary heap."""

from collections.abc import Callable

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value

_LOW_WORD = 2**32 - 1


def merit(code: Code, values: Value, is_largest: bool = True) -> Value:
    """Signed integers of the same width, higher for a better value.

    NaN is the worst, and both zeros are equal.
    """
    bits = values.view(f"i{values.dtype.itemsize}")
    limits = np.iinfo(bits.dtype.name)
    if values.dtype.kind != "f":
        flipped = (limits.min if values.dtype.kind == "u" else 0) ^ (0 if is_largest else -1)
        return bits ^ flipped
    size, infinity = bits & limits.max, np.array(np.inf, values.dtype).view(bits.dtype).item()
    signed = code.select(bits < 0 if is_largest else bits >= 0, -size, size)
    return code.select(size <= infinity, signed, limits.min)


def ranked_key(worth: Value, place: Value) -> Value:
    """An int64 that is higher for a higher merit of up to 32 bits, then for an earlier place."""
    return worth.to(np.int64) << 32 | (place ^ _LOW_WORD)


def place_of(key: Value) -> Value:
    return (key & _LOW_WORD) ^ _LOW_WORD


def bisect(code: Code, count: Value, is_before: Callable[[Value], Value]) -> Value:
    """The first of `count` places that is not before what is sought, or else `count`."""
    low, high = code.variable(code.constant(0)), code.variable(count)
    with code.forever() as leave_if:
        leave_if(low.value >= high.value)
        middle = (low.value + high.value) >> 1
        is_passed = is_before(middle)
        low.value = code.select(is_passed, middle + 1, low.value)
        high.value = code.select(is_passed, high.value, middle)
    return low.value


def heap_cost(size: int) -> int:
    """Of one change to a heap. Half of its branches are mispredicted."""
    return 16 * size.bit_length()


class Heap:
    """No entry `precedes` its parent. Its user keeps the size.

    Entries move as in C++'s priority queue, so equal ones leave in the same order as in LiteRT.
    """

    def __init__(
        self, code: Code, memory: Pointer, precedes: Callable[[Value, Value], Value], words: int = 1
    ) -> None:
        """An entry is so many int64."""
        self._code, self._memory, self._precedes, self._words = code, memory, precedes, words

    def __getitem__(self, place: Value | int) -> Value:
        return (self._memory + place * self._words).load(self._words)

    def __setitem__(self, place: Value, entry: Value) -> None:
        self._memory[place * self._words] = entry

    def push(self, size: Value, entry: Value) -> None:
        """Let an entry rise from the free place `size`."""
        hole = self._code.variable(size)
        with self._code.forever() as leave_if:
            leave_if(hole.value.equals(0))
            parent = (hole.value - 1) >> 1
            leave_if(self._precedes(entry, self[parent]) ^ 1)
            self[hole.value] = self[parent]
            hole.value = parent
        self[hole.value] = entry

    def pop(self, size: Value) -> Value:
        top = self[0]
        self.replace_top(size - 1, self[size - 1])
        return top

    def replace_top(self, size: Value, entry: Value) -> None:
        code = self._code
        hole = code.variable(code.constant(0))
        with code.forever() as leave_if:
            left = 2 * hole.value + 1
            leave_if(left >= size)
            right = code.at_most(left + 1, size - 1)
            child = code.select(self._precedes(self[left], self[right]), left, right)
            self[hole.value] = self[child]
            hole.value = child
        self.push(hole.value, entry)
