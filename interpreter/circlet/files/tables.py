"""Tables of numbers, as spreadsheets and scripts save them. docs/inputs.md has the rules."""

import csv
import itertools
import logging
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from circlet.errors import InputError
from circlet.files.access import reading

logger = logging.getLogger("circlet.inputs")

_HEAD_LINES = 50
_NUMBER = re.compile(
    r"[-+\u2212]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf|infinity)|true|false", re.IGNORECASE
)
_MAYBE_THOUSANDS = re.compile(r"[-+\u2212]?[1-9]\d{0,2},\d{3}")
# What stands in a number's place, and is no heading: a gap, a spreadsheet's error, a mistyping.
_FAILED_NUMBER = re.compile(r"n/?a|null|none|#\S+|[\W\d]*|.*\d[.,\uff0e]\d+\W*", re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*"')
# Passes over whole quoted cells, and over quotes inside a word such as 5".
_OPEN_QUOTE = re.compile(r'(?:[^"]++|(?<=[^,;|\s])"|"(?:[^"]|"")*+")*+"')
_TRUTHS = {"true": 1, "false": 0}


class Row(NamedTuple):
    line: int  # counted from 1
    cells: list[str]


class Table:
    """Read row by row, so it may be larger than memory. Columns may hold text, such as labels."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with closing(_lines(path)) as lines:
            head = list(itertools.islice(lines, _HEAD_LINES))
        self._delimiter = _find_delimiter([text for _, text, _ in head])
        rows = [row for line, text, _ in head if (row := self._split(line, text)).cells]
        above = list(itertools.takewhile(lambda row: not _is_data(row, rows[-1]), rows))
        if not (body := rows[len(above) :]):
            found = f"; line {rows[-1].line} has {rows[-1].cells[0][:40]!r}" if rows else ""
            raise InputError(f"{path}: there is no row of numbers in it{found}")
        self._first = body[0]
        if self._delimiter == "," and _may_be_one_column(above, body):
            raise InputError(
                f"{path}: line {body[0].line} may be two numbers, or one with a decimal comma; "
                "save it with decimal points, or with a heading for each column"
            )
        has_header = bool(above) and len(above[-1].cells) == len(self._first.cells)
        # An empty margin, or the index that pandas writes under an empty heading.
        self._margin = _count_empty(above[-1] if has_header else max(body, key=_count_filled))
        self.headings = above[-1].cells[self._margin :] if has_header else []
        if not above and _may_be_numbered_header(body):
            logger.warning("%s: line %d is read as numbers, not as a header", path, body[0].line)
        self.width = len(self._first.cells) - self._margin
        self._marks = {mark for row in body for cell in row.cells if (mark := self._mark(cell))}

    @property
    def first_line(self) -> int:
        return self._first.line

    def rows(self) -> Iterator[Row]:
        """Those below the title and the header, each with `width` cells."""
        gaps: dict[int, int] = {}  # a line for each number of blank ones above a value
        for line, text, blanks in _lines(self.path):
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
                any(cells[: self._margin]) and not self.headings
            ):
                raise InputError(
                    f"{self.path}: line {line} has {_count_filled(Row(line, cells))} values, "
                    f"expected {self.width} as on line {self._first.line}"
                )
            yield Row(line, cells[self._margin :])

    def number(self, cell: str, line: int) -> int | float:
        if cell.isdecimal() and len(cell) < 20:
            return int(cell)
        if not _NUMBER.fullmatch(cell):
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


def read_table(path: Path) -> np.ndarray:
    """All of a table that holds only numbers, as [rows, columns]."""
    table = Table(path)
    if table.first_line > 1:
        logger.info("%s: the numbers start on line %d", path, table.first_line)
    return exact_array([[table.number(cell, line) for cell in row] for line, row in table.rows()])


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


def _lines(path: Path) -> Generator[tuple[int, str, int], None, None]:
    """The number and text of each row that is no comment, and the blank lines just above it."""
    with reading(path, "UTF-8 text"), path.open(encoding="utf-8-sig") as file:
        lines, blanks = enumerate(file, start=1), 0
        for line, text in lines:
            if "\0" in text:
                raise ValueError("it has zero bytes, as UTF-16 does")
            if re.match(r"\s*#(\s|#+\s|$)", text):
                continue
            while '"' in text and _OPEN_QUOTE.match(text):
                text += _up_to_quote(lines, f"{path}: line {line}", len(text))
            if text.strip(' ,;|"\t\n\x1a') or text == '""\n':
                yield line, text.rstrip("\n"), blanks
                blanks = 0
            else:
                blanks += 1


def _up_to_quote(lines: Iterator[tuple[int, str]], place: str, size: int) -> str:
    """The further lines of a cell with line breaks."""
    text = ""
    for _, more in lines:
        text += more
        if size + len(text) > csv.field_size_limit():
            break
        if '"' in more.replace('""', ""):
            return text
    raise InputError(f"{place} opens a quote that is not closed")


def _find_delimiter(head: Sequence[str]) -> str:
    """By the last line, since a title may have any punctuation."""
    last = _QUOTED.sub("0", head[-1]).strip() if head else ""
    return next((mark for mark in ";\t|," if mark in last), " " if " " in last else ",")


def _is_data(row: Row, last: Row) -> bool:
    """A row with one mistyped cell must be reported, not skipped as a header."""
    are_numbers = [is_number(cell) for cell in row.cells if cell]
    if not row.cells[0] and last.cells[0] and row.cells[1:] == _pandas_headings(len(last.cells)):
        return False
    if len(row.cells) == len(last.cells) == 1 and _FAILED_NUMBER.fullmatch(row.cells[0]):
        return True
    return all(are_numbers) or (any(are_numbers) and len(row.cells) == len(last.cells))


def _may_be_one_column(above: Sequence[Row], body: Sequence[Row]) -> bool:
    texts = [",".join(row.cells) for row in body]
    if not all(re.fullmatch(r"-?\d+,\d+", text) for text in texts):
        return False
    return len(above[-1].cells) == 1 if above else any(re.search(r",0\d", text) for text in texts)


def _may_be_numbered_header(body: Sequence[Row]) -> bool:
    """pandas heads the columns of an array 0, 1, 2 and so on."""
    first = body[0].cells
    return len(body) > 1 and len(first) > 2 and first == _pandas_headings(len(first) + 1)


def _pandas_headings(width: int) -> list[str]:
    return [str(column) for column in range(width - 1)]


def _count_empty(row: Row) -> int:
    return next((column for column, cell in enumerate(row.cells) if cell), 0)


def _count_filled(row: Row) -> int:
    return sum(map(bool, row.cells))
