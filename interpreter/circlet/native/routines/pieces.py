"""Long rows cut into items, so that threads can share them and Ctrl-C is seen between them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Value

_PIECE = 4096  # elements, a multiple of any vector's


def count_pieces(length: Any) -> Any:
    """Of one row, whose length is an int or a Value."""
    return (length + _PIECE - 1) // _PIECE


@contextmanager
def _each_piece(
    code: Code, length: Value, begin: Value, end: Value
) -> Iterator[tuple[Value, Value, Value]]:
    """A loop over the items `begin..end`, which yields the row, start and size of each."""
    pieces = count_pieces(length)
    with code.loop(begin, end) as item:
        start = item % pieces * _PIECE
        yield item // pieces, start, code.at_most(length - start, _PIECE)


@contextmanager
def each_whole_vector(
    code: Code, length: Value, lanes: int, begin: Value, end: Value
) -> Iterator[tuple[Value, Value]]:
    """Yields a row and a start. A row has at least one vector; its last overlaps the one before."""
    with (
        _each_piece(code, length, begin, end) as (row, first, size),
        code.loop(first, first + size, lanes, once=True) as start,
    ):
        yield row, code.at_most(start, length - lanes)


def sweep_pieces(
    code: Code, length: Value, begin: Value, end: Value, body: Callable[[Value, Value | None], Any]
) -> None:
    """`code.sweep` over some items of a single row."""
    with _each_piece(code, length, begin, end) as (_, first, size):
        code.sweep(size, code.lanes, lambda start, count: body(first + start, count))
