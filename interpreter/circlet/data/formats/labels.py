"""Label files: a class on each line, with or without its index in front."""

import csv
import itertools
import re
from os import PathLike
from pathlib import Path

from circlet.arguments import checked
from circlet.data.formats.access import read_text, reading
from circlet.errors import InputError

_INDEXED = re.compile(
    r'"?(?P<index>\d{1,6})(\.0+(?="?[,;]))?"?(?P<separator>\s*[,;:=|]\s*|[.)]?\s+)(?P<name>.+)'
)
# Spreadsheets pad rows with their separator, and write an empty row as separators alone.
_PADDING = re.compile(r"(?<=[^,;\s])[,;\s]+$|^[,;\s]{2,}$")
_INDEX_HEADING = re.compile(r"((class|label)[ _]?)?(index|idx|id|number)", re.IGNORECASE)
_NAME_HEADING = re.compile(r"((class|label|display)[ _]?)?name|label|class", re.IGNORECASE)


@checked
def read_labels(path: str | PathLike) -> list[str]:
    """The names in class order. A class that an indexed file leaves out has an empty name."""
    path = Path(path)
    lines = [
        _PADDING.sub("", line.strip()) for line in read_text(path).replace("\xa0", " ").split("\n")
    ]
    lines = [line for line in lines if line]
    if not lines:
        raise InputError(f"{path}: there are no labels in it")
    with reading(path, "a table"):
        lines = _index_and_name_columns(lines) or lines
    return _by_index(lines, path) or [_unquoted(line) for line in lines]


def _index_and_name_columns(lines: list[str]) -> list[str] | None:
    """A table with further or swapped columns, cut down to the two that its header points at."""
    for start, delimiter in itertools.product(range(len(lines)), ",;\t"):
        headings = [cell.strip('" ') for cell in lines[start].split(delimiter)]
        columns = [
            column
            for pattern in (_INDEX_HEADING, _NAME_HEADING)
            for column, heading in enumerate(headings)
            if pattern.fullmatch(heading)
        ]
        if len(columns) == 2 and (columns != [0, 1] or len(headings) > 2):
            rows = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
            return [",".join(row[k] for k in columns if k < len(row)) for row in rows]
    return None


def _by_index(lines: list[str], path: Path) -> list[str] | None:
    """None if the lines have no indices. Lines above the first index are a title or header."""
    filled = (line for line in lines if line.strip(",;"))
    body = list(itertools.dropwhile(lambda line: not _INDEXED.fullmatch(line), filled))
    rows = [match for line in body if (match := _INDEXED.fullmatch(line))]
    first = _first_index(rows)
    if first is None or len(rows) <= len(body) / 2:
        return None
    for line in body:
        if not _INDEXED.fullmatch(line):
            raise InputError(f"{path}: the line {line!r} lacks the index and name that others have")
    names: dict[int, str] = {}
    for row in rows:
        index = int(row["index"]) - first
        if index in names:
            raise InputError(f"{path}: the index {row['index']} is there twice")
        names[index] = _unquoted(row["name"])
    return [names.get(index, "") for index in range(max(names) + 1)]


def _first_index(rows: list[re.Match[str]]) -> int | None:
    """0 or 1, or None where the numbers are part of the names, as in "1 star", "2 stars"."""
    indices = sorted(int(row["index"]) for row in rows)
    if len(set(indices)) < 2:
        return None
    if indices[0] == 0:
        return 0
    is_set_off = all(row["separator"] != " " for row in rows)
    return 1 if is_set_off and indices == list(range(1, len(rows) + 1)) else None


def _unquoted(name: str) -> str:
    is_quoted = len(name) > 2 and name[0] == name[-1] == '"'
    return name[1:-1].replace('""', '"') if is_quoted else name
