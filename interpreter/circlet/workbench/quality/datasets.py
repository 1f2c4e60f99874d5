"""Opens a data set of any format for a model. docs/data-sets.md has the rules."""

import itertools
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from circlet.data.formats.columns import Column, listed_column
from circlet.data.formats.features import without_order
from circlet.data.formats.folders import list_samples
from circlet.data.formats.sheets import Sheet
from circlet.data.shapes import may_be_picture
from circlet.errors import InputError
from circlet.model import TensorSpec
from circlet.workbench.inputs import InputOptions
from circlet.workbench.quality.archives import Archive, open_archive
from circlet.workbench.quality.roles import (
    ARCHIVES,
    SHEETS,
    TARGET_NAMES,
    DataSet,
    Keys,
    is_file,
    own_keys,
)
from circlet.workbench.quality.sheets import open_sheet, sheet_classes, sheet_columns
from circlet.workbench.readers import check_options_apply


def is_data_set(path: Path) -> bool:
    return os.path.isdir(path) or path.suffix.lower() in (*ARCHIVES, *SHEETS)


def open_data_set(
    path: Path,
    inputs: Sequence[TensorSpec],
    outputs: Sequence[TensorSpec],
    keys: Keys,
    options: InputOptions,
) -> DataSet:
    """Without `outputs`, only the inputs are looked for."""
    if not inputs:
        raise InputError("the model has no input, so it takes no data set")
    if not os.path.exists(path):
        raise InputError(f"{path}: there is no such file or folder")
    if not is_data_set(path):
        kinds = ", ".join([*ARCHIVES, *SHEETS])
        raise InputError(f"{path}: expected a data set: a folder, or a file named {kinds}")
    if path.is_dir():
        data = _open_folder(path, inputs, keys, options)
        data = data if outputs else replace(data, classes=None)
    else:
        has_pixels = any(map(may_be_picture, inputs))
        check_options_apply([], InputOptions(rate=options.rate) if has_pixels else options)
        if path.suffix.lower() in SHEETS:
            data = open_sheet(path, inputs, outputs, keys, options.raw)
        else:
            data = open_archive(path, inputs, outputs, keys)
    data = _with_other_files(data, outputs, keys, options.raw)
    if not data.count:
        raise InputError(f"{path}: there is no sample in it")
    for column in data.columns:
        if column.count != data.count:
            raise InputError(
                f"{path}: {column.name!r} has {column.count} samples, "
                f"expected {data.count} as in {data.inputs[0].name!r}"
            )
    return data


def _open_folder(
    path: Path, inputs: Sequence[TensorSpec], keys: Keys, options: InputOptions
) -> DataSet:
    if len(inputs) > 1:
        raise InputError(f"a folder suits a model with one input, not {len(inputs)}: use an .npz")
    if named := own_keys([*keys.inputs, keys.classes, *keys.expected]):
        raise InputError(f"{path}: a folder has no array or column {named[0]!r}")
    files, classes = list_samples(path)
    check_options_apply(files, options)
    return DataSet(
        [listed_column("files", [file.absolute() for file in files])],
        listed_column("folders", np.array(classes)) if classes else None,
        name_of=lambda index: str(files[index]),
    )


def _with_other_files(
    data: DataSet, outputs: Sequence[TensorSpec], keys: Keys, raw: bool
) -> DataSet:
    if outputs and keys.classes and is_file(keys.classes):
        data = replace(data, classes=_classes_file(Path(keys.classes), data.count))
    if outputs and (files := [Path(key) for key in keys.expected if is_file(key)]):
        if len(files) < len(keys.expected):
            raise InputError("--expected takes either keys or files, not both")
        specs = [outputs] if len(files) == 1 else [[spec] for spec in outputs]
        if len(specs) != len(files):
            raise InputError(f"there are {len(files)} expected files for {len(outputs)} outputs")
        groups = map(partial(_expected_file, raw=raw, count=data.count), files, specs)
        data = replace(data, expected=dict(enumerate(itertools.chain(*groups))))
    return data


def _answers_sheet(path: Path, count: int) -> tuple[Sheet, list[int]]:
    """With all of its columns but for an index beside them."""
    sheet = Sheet(path, count)
    positions = list(range(sheet.table.width))
    return sheet, without_order(sheet.table, positions, "remove or rename it") or positions


def _classes_file(path: Path, count: int) -> Column:
    if path.suffix.lower() in SHEETS:
        return replace(sheet_classes(*_answers_sheet(path, count)), name=str(path))
    archive = Archive(path)
    if len(archive.columns) != 1:
        raise archive.error("expected one array of classes")
    return replace(*archive.columns.values(), name=str(path))


def _expected_file(path: Path, specs: Sequence[TensorSpec], raw: bool, count: int) -> list[Column]:
    if path.suffix.lower() in SHEETS:
        columns = sheet_columns(*_answers_sheet(path, count), specs, raw)
    elif not (columns := (archive := Archive(path)).take_tensors(specs, TARGET_NAMES)):
        wanted = ", ".join(f"{spec.name!r} {list(spec.shape_signature)}" for spec in specs)
        raise archive.error(f"expected one array for each of the outputs {wanted}")
    return [replace(column, name=f"{path}: {column.name}") for column in columns]
