"""The text of a table's rows, before it is split into cells."""

import csv
import re
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

from circlet.data.formats.access import TEXT, reading
from circlet.errors import InputError

_QUOTED = re.compile(r'"[^"]*"')
# Passes over whole quoted cells, and over quotes inside a word such as 5".
_OPEN_QUOTE = re.compile(r'(?:[^"]++|(?<=[^,;|\s])"|"(?:[^"]|"")*+")*+"')


def table_lines(
    path: Path, comments: dict[int, str] | None = None
) -> Generator[tuple[int, str, int], None, None]:
    """The number and text of each row that is no comment, and the blank lines just above it."""
    with reading(path, TEXT), path.open(encoding="utf-8-sig") as file:
        lines, blanks = enumerate(file, start=1), 0
        for line, text in lines:
            if "\0" in text:
                raise ValueError("it has zero bytes, as UTF-16 does")
            if comment := re.match(r"\s*#(\s|#+\s|$)", text):
                if comments is not None:
                    comments[line] = text[comment.end() :].strip()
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


def find_delimiter(head: Sequence[str]) -> str:
    """By the last line, since a title may have any punctuation."""
    last = _QUOTED.sub("0", head[-1]).strip() if head else ""
    return next((mark for mark in ";\t|," if mark in last), " " if " " in last else ",")
