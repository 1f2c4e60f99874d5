"""Items that are rows of an image, or pieces of them where a row would take too long."""

from collections.abc import Iterator
from contextlib import contextmanager

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Value
from circlet.native.routine import LARGEST_ITEM


def cut_row(width: int, pixel_cost: int, tile: int = 1) -> tuple[int, int]:
    """The pixels in a piece, which are whole tiles, and the pieces in a row."""
    piece = max(LARGEST_ITEM // (pixel_cost * tile), 1) * tile
    return piece, -(-width // piece)


@contextmanager
def row_pieces(
    code: Code, begin: Value, end: Value, piece: Value, width: Value
) -> Iterator[tuple[Value, Value, Value]]:
    """A loop over the rows that the items touch. Yields each, with its start and stop."""
    pieces = (width + piece - 1) // piece
    with code.when(begin < end), code.loop(begin // pieces, (end + pieces - 1) // pieces) as row:
        done = row * pieces
        yield row, code.at_least(begin - done, 0) * piece, code.at_most((end - done) * piece, width)
