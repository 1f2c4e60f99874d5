"""A table beside a folder of samples, one of whose columns names each row's file."""

import csv
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from circlet.data.formats.access import reading
from circlet.data.formats.headings import loosely, names_answer
from circlet.data.formats.lines import find_delimiter, table_lines
from circlet.data.formats.tables import Row, is_number, parse_number
from circlet.errors import InputError

_FILE_HEADING = re.compile(r"\bid\b|file|name|image|img|path")
_CLASS_HEADING = re.compile(r"(class|label|target)(e?s| ?id| ?name)?$")


class NamedRows(NamedTuple):
    path: Path
    headings: list[str]  # or the first row's cells, if there is no header
    column: int  # of the names
    rows: list[Row]  # one for each file, in the files' order

    def classes(self) -> np.ndarray:
        """Names or numbers in one column, or one-hot rows in several."""
        others = [k for k in range(len(self.headings)) if k != self.column]
        chosen = [k for k in others if names_answer(self.headings[k])] or others
        for line, cells in self.rows:
            if len(cells) != len(self.headings) or not all(cells[k] for k in chosen):
                raise InputError(f"{self.path}: line {line} has a cell too few or too many")
        picked = [[row.cells[k] for k in chosen] for row in self.rows]
        if len(chosen) == 1:
            return np.array(picked)[:, 0]
        if not all(is_number(cell) and parse_number(cell) in (0, 1) for cell in np.ravel(picked)):
            raise InputError(f"{self.path}: give the column of classes the heading 'label'")
        return np.array([list(map(parse_number, cells)) for cells in picked], float)


def find_named_rows(path: Path, files: Sequence[str]) -> NamedRows | None:
    """None if no column names files. The rows of files that are not there are passed over."""
    rows, spell = _read_rows(path), _spelling(files)
    names = list(map(spell, files))
    width, wanted = len(rows[-1].cells) if rows else 0, set(names)
    headings = next((row.cells for row in rows if len(row.cells) == width), [])
    for column, heading in enumerate(map(loosely, headings) if width > 1 else ()):
        if _CLASS_HEADING.match(heading):  # a file may be named after its class
            continue
        has_ids = _FILE_HEADING.search(heading)  # else a number is a value
        found: dict[str, Row] = {}
        for row in rows:
            cell = "".join(row.cells[column : column + 1])
            is_name = (has_ids or not cell.isdecimal()) and spell(cell) in wanted
            if is_name and found.setdefault(spell(cell), row) is not row:
                raise InputError(f"{path}: line {row.line} names the file {cell!r} again")
        if found:
            for file, name in zip(files, names, strict=True):
                if name not in found:
                    raise InputError(f"{path}: it names the folder's files, but not {file!r}")
            return NamedRows(path, headings, column, [found[name] for name in names])
    return None


def _read_rows(path: Path) -> list[Row]:
    lines = [(line, text) for line, text, _ in table_lines(path)]
    delimiter = find_delimiter([text for _, text in lines])
    rows = []
    with reading(path, "a table"):
        for line, text in lines:
            [cells] = csv.reader([text.rstrip(f"{delimiter} ")], delimiter=delimiter)
            rows.append(Row(line, [cell.strip() for cell in cells]))
    return rows


def _spelling(files: Sequence[str]) -> Callable[[str], str]:
    """Without the suffix, leading zeros, and the folders that are not needed to tell them apart."""
    suffixes = {os.path.splitext(file)[1].lower() for file in files}

    def spell(name: str, depth: int) -> str:
        stem, suffix = os.path.splitext(name)
        parts = re.split(r"[/\\]", stem if suffix.lower() in suffixes else name)[-depth:]
        return "/".join(loosely(part).lstrip("0") or part[:1] for part in parts)

    depths = range(1, max(file.count("/") for file in files) + 2)
    depth = max(depths, key=lambda depth: len({spell(file, depth) for file in files}))
    return lambda name: spell(name, depth)
