"""Loads that run past the end of a row, but never past the end of its array."""

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value


def load_within(code: Code, array: Pointer, size: Value, start: Value, lanes: int) -> Value:
    """A vector from `start` on. Without masks, this is far cheaper than a load with a count."""
    result = code.variable(code.constant(0, array.dtype, lanes))
    with code.either(start <= size - lanes) as (whole, partial):
        with whole:
            result.value = code.load(array + start, lanes)
        with partial:
            result.value = code.load(array + start, lanes, size - start)
    return result.value
