"""Data sets with a file for each sample: a folder, or a list of files."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from circlet.data.formats.access import read_text
from circlet.data.formats.columns import Column, iterated_column, listed_column
from circlet.data.formats.features import check_column_order
from circlet.data.formats.folders import list_files, list_samples, match_masks
from circlet.data.formats.literals import is_typed
from circlet.data.options import InputOptions, check_options_apply
from circlet.data.raw_samples import are_raw, open_raw_samples
from circlet.data.recordings import open_recordings
from circlet.data.roles import DataSet, Keys, is_file, own_keys
from circlet.data.sources import format_of
from circlet.errors import InputError
from circlet.model import TensorSpec


def open_folder(
    path: Path, inputs: Sequence[TensorSpec], keys: Keys, options: InputOptions
) -> DataSet:
    answers = _answers_inside(path, keys)
    first = next((file for file in list_files(path) if file.name not in answers), None)
    is_readable = len(inputs) == 1 and first and format_of(first) == "bytes"  # and may have classes
    if first and first.parent == path and not is_readable and are_raw(first, inputs):
        paths = [file for file in list_files(path) if file.name not in answers]
        names = [file.relative_to(path).as_posix() for file in paths]
        return replace(open_raw_samples(paths, inputs, options), files=names)
    if len(inputs) > 1:
        raise InputError(f"a folder suits a model with one input, not {len(inputs)}: use an .npz")
    if named := own_keys([*keys.inputs, keys.classes, *keys.expected]):
        raise InputError(f"{path}: a folder has no array or column {named[0]!r}")
    masks = keys.masks
    if not masks and (path / "images").is_dir() and (path / "masks").is_dir():
        path, masks = path / "images", path / "masks"
    files, classes = list_samples(path, answers)
    check_options_apply(files, inputs, options)
    if not options.columns and inputs[0].dtype != object:
        check_column_order(path / name for name in files if format_of(name) == "table")
    if keys.expected and "/" not in files[0]:  # a dot in their names may be chance
        classes = None
    if options.hop:
        return open_recordings(path, files, classes, inputs[0], options)
    column = _files_column("files", path, files)
    data = DataSet([column], name_of=lambda k: str(path / files[k]), files=files)
    if masks:
        return replace(
            data, masks=_files_column(str(masks), Path(masks), match_masks(files, Path(masks)))
        )
    source = "folders" if "/" in files[0] else "file names"
    return replace(data, classes=listed_column(source, np.array(classes))) if classes else data


def _answers_inside(folder: Path, keys: Keys) -> set[str]:
    """The names of the files of classes or expected values that lie among the samples."""
    files = [Path(key) for key in (keys.classes, *keys.expected) if key and is_file(key)]
    return {file.name for file in files if file.parent.resolve() == folder.resolve()}


def _files_column(name: str, folder: Path, files: Sequence[str]) -> Column:
    root = folder.absolute()  # for the workers
    return iterated_column(name, len(files), (), lambda: (root / file for file in files))


def is_list(path: Path, inputs: Sequence[TensorSpec]) -> bool:
    """Whether its first line names a file."""
    is_text = path.suffix.lower() in ("", ".txt", ".lst", ".list") and os.path.isfile(path)
    if is_text and all(spec.dtype != object for spec in inputs):
        with suppress(OSError, ValueError), path.open(encoding="utf-8-sig") as file:
            first = file.read(4096).strip().partition("\n")[0].strip()
            return not is_typed(first) and os.path.isfile(_located(first, path))
    return False


def listed_files(path: Path) -> list[Path]:
    lines = map(str.strip, read_text(path).split("\n"))
    return [_located(line, path) for line in lines if line]


def open_list(path: Path, inputs: Sequence[TensorSpec], options: InputOptions) -> DataSet:
    files = listed_files(path)
    if are_raw(files[0], inputs):
        return open_raw_samples(files, inputs, options)
    if len(inputs) > 1 or options.hop:
        raise InputError(f"{path}: a list of such files suits one input, and takes no --hop")
    check_options_apply(files, inputs, options)
    column = listed_column("files", [file.absolute() for file in files])
    return DataSet([column], name_of=lambda k: str(files[k]))


def _located(line: str, listing: Path) -> Path:
    """ONE goes by the working folder. A list that travels with its samples goes by its own."""
    return Path(line) if os.path.exists(line) else listing.parent / line
