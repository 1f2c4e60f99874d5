"""Tables of numbers, as spreadsheets and scripts save them. docs/inputs.md has the rules."""

import csv
import itertools
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from circlet.data.formats.access import reading
from circlet.data.formats.headings import loosely, names_answer, names_order, rises_evenly
from circlet.data.formats.lines import find_delimiter, table_lines
from circlet.errors import InputError

_HEAD_LINES = 50
_BLOCK_ROWS = 1024
_NUMBER = re.compile(
    r"[-+\u2212]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf|infinity)|true|false", re.IGNORECASE
)
_MAYBE_THOUSANDS = re.compile(r"[-+\u2212]?[1-9]\d{0,2},\d{3}")
# What stands in a number's place, and is no heading: a gap, a spreadsheet's error, a mistyping.
_FAILED_NUMBER = re.compile(
    r"n/?a|null|none|#\S+|(about|approx|ca)?[\W\d]*|.*\d[.,\uff0e]\d+\W*", re.IGNORECASE
)
_SPAN = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")
_GAP = re.compile(r"n/?a|null|none|#N/A|#\S+[!?]|\?", re.IGNORECASE)
_ORDINAL = re.compile(r"\d[\d\WTZ]*")  # a number, a date or a time
_TRUTHS = {"true": 1, "false": 0}


class Row(NamedTuple):
    line: int  # counted from 1
    cells: list[str]


class Table:
    """Read row by row, so it may be larger than memory. Columns may hold text, such as labels."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._comments: dict[int, str] = {}
        with closing(table_lines(path, self._comments)) as lines:
            head = list(itertools.islice(lines, _HEAD_LINES))
        self._delimiter = find_delimiter([text for _, text, _ in head])
        rows = [row for line, text, _ in head if (row := self._split(line, text)).cells]
        above = list(itertools.takewhile(lambda row: not _is_data(row, rows[-1]), rows))
        if not (body := rows[len(above) :]):
            found = f"; line {rows[-1].line} has {rows[-1].cells[0][:40]!r}" if rows else ""
            raise InputError(f"{path}: there is no row of numbers in it{found}")
        if self._delimiter == "," and _may_be_one_column(above, body):
            raise InputError(
                f"{path}: line {body[0].line} may be two numbers, or one with a decimal comma; "
                "save it with decimal points, or with a heading for each column"
            )
        if _is_pandas_header(body):
            above, body = [*above, body[0]], body[1:]
        self._check_last_column(above, body[0], {line: text for line, text, _ in head})
        self._start(above, body)
        self._marks = {mark for row in body for cell in row.cells if (mark := self._mark(cell))}

    def _check_last_column(self, above: list[Row], first: Row, texts: dict[int, str]) -> None:
        """If it is empty, the header above it would pass for a title."""
        width = texts[first.line].count(self._delimiter) + 1
        is_headed = bool(above) and len(above[-1].cells) == width > len(first.cells)
        if is_headed and self._delimiter != " " and texts[first.line].endswith(self._delimiter):
            raise InputError(
                f"{self.path}: line {first.line} has no value under {above[-1].cells[-1][:40]!r}"
            )

    def _start(self, above: list[Row], body: list[Row]) -> None:
        self._body, self._first = body, body[0]
        headers = [row for row in above or self._commented() if _are_alike(row, self._first)]
        has_header = bool(above and headers) and headers[-1] is above[-1]
        # An empty margin, or the index that pandas writes under an empty heading.
        self._margin = _count_empty(above[-1] if has_header else max(body, key=_count_filled))
        self._has_index = has_header and self._margin > 0
        self._orders = set(range(self._margin))
        self._headers = [row.cells[self._margin :] for row in headers]
        self.width = len(self._first.cells) - self._margin

    def _commented(self) -> list[Row]:
        """np.savetxt writes its header as a comment, where a quote need not be closed."""
        text = self._comments.get(self._first.line - 1, "")
        return [self._split(self._first.line - 1, text.replace('"', ""))] if text else []

    @property
    def headings(self) -> list[str]:
        return self._headers[-1] if self._headers else []

    def names(self, position: int) -> list[str]:
        """A column may have several headings, such as its name and its unit."""
        return [cells[position] for cells in self._headers]

    def title(self, positions: Sequence[int]) -> str:
        """What a report calls these columns."""
        name = (self.headings and self.headings[positions[0]]) or positions[0] + 1
        return f"column {name}" if len(positions) == 1 else f"{len(positions)} columns from {name}"

    def head(self, position: int) -> list[float]:
        """A column's first values; none if there is text among them."""
        rows = (row.cells for row in self._body if _are_alike(row, self._first))
        cells = [row[self._margin + position] for row in rows]
        return [float(parse_number(cell)) for cell in cells] if all(map(is_number, cells)) else []

    def find(self, key: str) -> list[int]:
        """The positions of a heading, a number from 1, a span such as 2-65, or a list of them."""
        for spell in (str, loosely):
            named = [k for k in range(self.width) if spell(key) in map(spell, self.names(k))]
            if len(named) == 1:
                return named
        if span := _SPAN.fullmatch(key):
            first, last = int(span[1]), int(span[2] or span[1])
            if 1 <= first <= last <= self.width:
                return list(range(first - 1, last))
        if "," in key:
            return [position for part in key.split(",") for position in self.find(part.strip())]
        known = f", or one of {', '.join(self.headings[:20])}" if self.headings else ""
        raise InputError(
            f"{self.path}: there is no single column {key!r}; give 1 to {self.width}{known}"
        )

    def settle_header(self, fits: Callable[[int], bool] | None = None) -> None:
        """Decides a first row that may be pandas' 0,1,2, by whether a number of rows `fits`."""
        if self._headers or not _is_numbered(self._body):
            return
        if self.width == 1 and rises_evenly(self.head(0)):
            return
        count = sum(1 for _ in self.rows())
        if fits is None or (fits(count) and fits(count - 1)):
            raise InputError(
                f"{self.path}: line {self._first.line} may be values, or the header 0,1,2... that "
                "pandas writes; delete it if it is a header, or else put headings above it"
            )
        if fits(count - 1):
            self._start(self._body[:1], self._body[1:])

    def blocks(
        self, positions: Sequence[int], size: int = _BLOCK_ROWS
    ) -> Generator[np.ndarray, None, None]:
        """The numbers in these columns, `size` rows at a time."""
        rows = ([self.number(cells[k], line) for k in positions] for line, cells in self.rows())
        while block := list(itertools.islice(rows, size)):
            yield exact_array(block)

    def rows(self) -> Iterator[Row]:
        """Those below the title and the header, each with `width` cells."""
        gaps: dict[int, int] = {}  # a line for each number of blank ones above a value
        for line, text, blanks in table_lines(self.path):
            if line < self._first.line or not (cells := self._split(line, text).cells):
                continue
            if self.width == 1 and line > self._first.line:
                gaps.setdefault(blanks, line)
            if len(gaps) > 1:
                raise InputError(
                    f"{self.path}: line {gaps[max(gaps)] - 1} is blank, which in a single column "
                    "may be a missing value; fill it in or remove it"
                )
            if len(cells) != len(self._first.cells) or (
                any(cells[: self._margin]) and not self._has_index
            ):
                raise InputError(
                    f"{self.path}: line {line} has {_count_filled(Row(line, cells))} values, "
                    f"expected {self.width} as on line {self._first.line}"
                )
            self._check_order(Row(line, cells))
            yield Row(line, cells[self._margin :])

    def leave_out_order(self, position: int) -> None:
        self._orders.add(self._margin + position)

    def _check_order(self, row: Row) -> None:
        """A time or index is not read, but it gives away a row of totals."""
        for column in self._orders:
            cell = row.cells[column]
            if not re.search(r"\d", cell) and _ORDINAL.fullmatch(self._first.cells[column]):
                raise InputError(
                    f"{self.path}: line {row.line} has {cell[:40]!r} for a time or index; "
                    "remove the line if it is no sample"
                )

    def number(self, cell: str, line: int) -> int | float:
        if cell.isdecimal() and len(cell) < 20:
            return int(cell)
        if not _NUMBER.fullmatch(cell) or cell[-3:].lower() == "nan":  # a missing value
            found = repr(cell[:40]) if cell else "an empty cell"
            raise InputError(f"{self.path}: line {line} has {found}, expected a plain number")
        if mark := self._mark(cell):
            self._marks.add(mark)
        if len(self._marks) > 1:
            raise InputError(
                f"{self.path}: its numbers have both points and commas; "
                "save it with one decimal mark and no thousands separator"
            )
        if "," in cell and "," not in self._marks:
            raise InputError(
                f"{self.path}: line {line} has {cell!r}, whose comma may mark decimals or "
                "thousands; save it with decimal points and no thousands separator"
            )
        return parse_number(cell)

    def _mark(self, cell: str) -> str | None:
        """The decimal mark that a cell proves."""
        mark = "." if "." in cell else "," if "," in cell else None
        if mark == "," and self._delimiter != ";" and _MAYBE_THOUSANDS.fullmatch(cell):
            return None
        return mark if mark and is_number(cell) else None

    def _split(self, line: int, text: str) -> Row:
        # Strict across lines, where a stray quote could swallow rows.
        reader = csv.reader(
            [text], delimiter=self._delimiter, skipinitialspace=True, strict="\n" in text
        )
        with reading(self.path, f"a table, at line {line}"):
            [cells] = reader
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1] and text != '""':  # that is an empty cell, not an empty row
            cells.pop()
        return Row(line, cells)


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def parse_number(text: str) -> int | float:
    """Of a text that `is_number`."""
    text = text.lower().replace("\u2212", "-").replace(",", ".")
    if text in _TRUTHS:
        return _TRUTHS[text]
    return int(text) if text.lstrip("+-").isdecimal() and len(text) < 22 else float(text)


def exact_array(numbers: object) -> np.ndarray:
    """Of nested lists. numpy alone would round 64-bit integers that lie on both sides of 2**63."""
    array = np.array(numbers)
    if array.dtype.kind == "f" and array.size and array.min() >= 0 and array.max() >= 2**63:
        items = np.array(numbers, object)
        if all(isinstance(item, int) for item in items.flat):
            return items.astype(np.uint64)
    return array.astype(np.float64) if array.dtype == object else array


def _is_data(row: Row, last: Row) -> bool:
    """A row with one mistyped cell must be reported, not skipped as a header."""
    are_numbers = [is_number(cell) for cell in row.cells if cell]
    if _is_partly_numbered(row, last):
        return False
    if _are_alike(row, last) and all(_GAP.fullmatch(cell) for cell in row.cells):
        return True
    if len(row.cells) == len(last.cells) == 1 and _FAILED_NUMBER.fullmatch(row.cells[0]):
        return True
    return all(are_numbers) or (any(are_numbers) and len(row.cells) == len(last.cells))


def _may_be_one_column(above: Sequence[Row], body: Sequence[Row]) -> bool:
    texts = [",".join(row.cells) for row in body]
    if not all(re.fullmatch(r"-?\d+,\d+", text) for text in texts):
        return False
    return len(above[-1].cells) == 1 if above else any(re.search(r",0\d", text) for text in texts)


def _is_numbered(body: Sequence[Row]) -> bool:
    """pandas heads the columns of an array 0, 1, 2 and so on."""
    return len(body) > 1 and _counts_from_zero(body[0].cells)


def _is_pandas_header(body: Sequence[Row]) -> bool:
    """Above a column of fractions, a value would have a decimal mark too. 0,1 may be chance."""
    if not _is_numbered(body) or len(body[0].cells) < 3:
        return False
    columns = zip(*(row.cells for row in body[1:]), strict=False)
    return any(all(re.search(r"\d[.,]\d", cell) for cell in column) for column in columns)


def _is_partly_numbered(row: Row, last: Row) -> bool:
    """Such headings, beside that of an index or of the classes."""
    cells = row.cells[1:] if last.cells[0] and not row.cells[0] else row.cells
    numbered = [cell for cell in cells if not (names_order(cell) or names_answer(cell))]
    return _are_alike(row, last) and len(numbered) < len(row.cells) and _counts_from_zero(numbered)


def _counts_from_zero(cells: Sequence[str]) -> bool:
    return all(cell == str(position) for position, cell in enumerate(cells))


def _are_alike(row: Row, other: Row) -> bool:
    return len(row.cells) == len(other.cells)


def _count_empty(row: Row) -> int:
    return next((column for column, cell in enumerate(row.cells) if cell), 0)


def _count_filled(row: Row) -> int:
    return sum(map(bool, row.cells))
