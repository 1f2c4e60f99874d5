"""Classes and expected outputs that lie in other files than the inputs."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from circlet.data.archives import Archive
from circlet.data.formats.columns import Column, listed_column
from circlet.data.formats.features import without_order
from circlet.data.roles import TARGET_NAMES, DataSet, Keys, is_file
from circlet.data.sheets import Sheet
from circlet.data.sources import format_of
from circlet.errors import InputError
from circlet.model import TensorSpec

if TYPE_CHECKING:
    from circlet.data.formats.named_rows import NamedRows


def with_other_files(data: DataSet, outputs: Sequence[TensorSpec], keys: Keys) -> DataSet:
    if outputs and keys.classes and is_file(keys.classes):
        data = replace(data, classes=_classes_file(Path(keys.classes), data))
    if outputs and (files := [Path(key) for key in keys.expected if is_file(key)]):
        if len(files) < len(keys.expected):
            raise InputError("--expected takes either keys or files, not both")
        specs = [outputs] if len(files) == 1 else [[spec] for spec in outputs]
        if len(specs) != len(files):
            raise InputError(f"there are {len(files)} expected files for {len(outputs)} outputs")
        groups = map(partial(_expected_file, data=data), files, specs)
        data = replace(data, expected=dict(enumerate(itertools.chain(*groups))))
    return data


def _answers_sheet(path: Path, count: int) -> tuple[Sheet, list[int]]:
    """With all of its columns but for an index beside them."""
    sheet = Sheet(path, count)
    positions = list(range(sheet.table.width))
    return sheet, without_order(sheet.table, positions, "remove or rename it") or positions


def _named_rows(path: Path, files: Sequence[str]) -> "NamedRows | None":
    """None if the answers go by position, for which a folder's order must be beyond doubt."""
    from circlet.data.formats.named_rows import find_named_rows

    if files and format_of(path) == "table" and (named := find_named_rows(path, files)):
        return named
    for pair in itertools.pairwise(files):
        first, second = (re.split(r"(\d+)", name) for name in pair)
        if first[::2] == second[::2] and [*map(int, first[1::2])] > [*map(int, second[1::2])]:
            raise InputError(
                f"{path}: it names none of the folder's files, and their order is in doubt: "
                f"{pair[0]!r} comes before {pair[1]!r} as text, but after it by number. Give a "
                "table with the columns 'file' and 'label', or the files in place of the folder"
            )
    return None


def _classes_file(path: Path, data: DataSet) -> Column:
    if named := _named_rows(path, data.files):
        return listed_column(str(path), named.classes())
    if format_of(path) == "table":
        sheet, positions = _answers_sheet(path, data.count)
        return replace(sheet.classes(positions), name=str(path))
    archive = Archive(path)
    if len(archive.columns) != 1:
        raise archive.error("expected one array of classes")
    return replace(*archive.columns.values(), name=str(path))


def _expected_file(path: Path, specs: Sequence[TensorSpec], data: DataSet) -> list[Column]:
    if (named := _named_rows(path, data.files)) and named.rows != sorted(named.rows):
        raise InputError(f"{path}: its rows are in another order than the folder's files")
    if format_of(path) == "table":
        sheet, positions = _answers_sheet(path, data.count)
        columns = sheet.tensors(positions, specs)
    elif not (columns := (archive := Archive(path)).take_tensors(specs, TARGET_NAMES)):
        wanted = ", ".join(f"{spec.name!r} {list(spec.shape_signature)}" for spec in specs)
        raise archive.error(f"expected one array for each of the outputs {wanted}")
    return [replace(column, name=f"{path}: {column.name}") for column in columns]
