"""What a routine is, and a call of one.

Every routine has the C signature `int64 f(int64 *record, int64 begin, int64 end)`. It does the
work items `begin..end` of the job that the record describes, and returns 0, or 1 if data is bad.
"""

import functools
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, NamedTuple

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Value
from circlet.native.variant import Variant

# The kinds of field in a record. Callers give the first type; `emit` sees the second.
Address = Annotated[Any, "address"]  # a numpy array or None; a Pointer to bytes
Integer = Annotated[Any, "integer"]  # an int; an int64 Value
Real = Annotated[Any, "real"]  # a float; a float64 Value

LARGEST_ITEM = 2**23  # in a Call's cost: a few milliseconds. A run can stop only between items.


class Routine(Variant):
    """A routine written in the vector vocabulary.

    A subclass's fields select a variant, and so are known when it is compiled.
    `Record` is a NamedTuple of what each call gives.
    """

    Record: ClassVar[Any]

    def emit(self, code: Code, record: Any, begin: Value, end: Value) -> None:
        raise NotImplementedError


class ScalarRoutine(Routine):
    """A routine written as plain loops, which numba compiles."""

    def loops(self) -> Callable[..., int]:
        """Give the function `(begin, end, *fields of the record) -> status`.

        Addresses arrive as pointers to bytes; `typed` in `jit/scalar.py` turns them into others.
        """
        raise NotImplementedError


class Call(NamedTuple):
    routine: Routine
    record: Any
    items: int = 1  # pieces of work that are independent of each other
    cost: int = 0  # a rough count of vector instructions, to judge whether threads will pay


@functools.cache
def extended_record(record: Any, *fields: tuple[str, Any]) -> Any:
    """A type of record with more fields, each a name and a kind, after its own."""
    return NamedTuple("Record", [*record.__annotations__.items(), *fields])
