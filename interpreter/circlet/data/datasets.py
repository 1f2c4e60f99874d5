"""Opens any source as a data set for a model. docs/data-sets.md has the rules."""

import itertools
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from enum import Enum
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from circlet.data.archives import Archive, open_archive
from circlet.data.formats.columns import Column, iterated_column, listed_column
from circlet.data.formats.features import check_column_order, without_order
from circlet.data.formats.folders import list_files, list_samples, match_masks
from circlet.data.formats.literals import is_typed
from circlet.data.formats.sheets import Sheet
from circlet.data.meanings import Meaning, Values
from circlet.data.options import InputOptions
from circlet.data.random_values import random_generator, random_values
from circlet.data.raw_samples import are_raw, is_list, listed_files, open_raw_samples
from circlet.data.recordings import open_log, open_recordings, open_stream
from circlet.data.roles import (
    TARGET_NAMES,
    DataSet,
    Keys,
    NoSamplesError,
    is_file,
    own_keys,
)
from circlet.data.shapes import may_be_picture
from circlet.data.sheets import open_sheet, sheet_classes, sheet_columns
from circlet.data.sources import Prefixed, Random, Source, assign_inputs, describe, format_of
from circlet.errors import InputError
from circlet.model import TensorSpec

logger = logging.getLogger("circlet.data")


class Mode(Enum):
    RUN = "a file is one input, which may be a batch; a folder is a data set"
    SAMPLES = "a file is a data set, if it can be read as one"
    STREAM = "each input is cut into frames, which follow each other"


def open_data(
    arguments: Sequence[str | Source],
    inputs: Sequence[TensorSpec],
    options: InputOptions,
    mode: Mode = Mode.SAMPLES,
    *,
    outputs: Sequence[TensorSpec] = (),
    keys: Keys | None = None,
    seed: int | None = None,
    random_count: int = 1,
) -> DataSet:
    """One data set, or a source for each input. With a `seed`, those that remain are random.

    Classes and expected values are looked for only if there are `outputs`.
    """
    keys, data = keys or Keys(), None
    if options.frontend and len(inputs) != 1:
        raise InputError(f"a front end feeds one input, but the model has {len(inputs)}")
    if mode is not Mode.STREAM and seed is None and (path := _data_set_in(arguments, inputs, mode)):
        try:
            data = _open_data_set(path, inputs, outputs, keys, options)
        except NoSamplesError as error:
            if outputs and not any(map(is_file, (keys.classes, *keys.expected))):
                raise
            logger.info("%s; so it is taken as one input", error)
    if data is None:
        if named := own_keys([*keys.inputs, keys.classes, *keys.expected]):
            raise InputError(f"the key {named[0]!r} is for a data set, and there is none")
        sources = assign_inputs(arguments, inputs, seed)
        data = _open_sources(sources, inputs, options, mode, random_count)
    if outputs and keys.masks and data.masks is None:
        raise InputError("--masks goes with a folder of pictures")
    return _checked(_with_other_files(data, outputs, keys), arguments[0] if arguments else "")


def open_arrays(
    given: Any,
    answers: Any,
    inputs: Sequence[TensorSpec],
    outputs: Sequence[TensorSpec],
    options: InputOptions,
) -> DataSet:
    """Samples along the first axis: an array, or one for each input in a list or dict."""
    check_options_apply(["X.npy"], inputs, options)
    if options.hop or options.frontend:
        raise InputError("a hop and a front end are for recordings, and arrays are samples already")
    if isinstance(given, Mapping):
        given = [given.get(spec.name) for spec in inputs]
    elif len(inputs) == 1:
        given = [given]
    if not isinstance(given, list | tuple) or len(given) != len(inputs):
        raise InputError(f"X needs an array for each of the inputs {[s.name for s in inputs]}")
    names = ["X"] if len(inputs) == 1 else [f"X[{k}]" for k in range(len(inputs))]
    columns = list(map(_array_column, [*names, "y"], [*given, answers]))
    _checked(DataSet(columns), "the arrays")
    return open_archive(Archive("the arrays", columns), inputs, outputs, Keys(names))


def check_options_apply(
    sources: Iterable[Source | str], inputs: Sequence[TensorSpec], options: InputOptions
) -> None:
    """An option that nothing heeds would leave the user believing that it had worked."""
    formats, given = set(map(format_of, sources)), options.normalization
    has_pixels = any(map(may_be_picture, inputs)) and bool(formats - {"sound", "bytes"})
    is_for_sound = given and given.ends and not options.layout and "sound" in formats
    if (given or options.layout) and not ("picture" in formats or has_pixels or is_for_sound):
        raise InputError("--range, --mean, --std and --layout are for pictures, and there is none")
    if options.rate and "sound" not in formats:
        raise InputError("--rate is for .wav files, and there is none")
    if options.columns and "table" not in formats:
        raise InputError("--columns is for tables, and there is none")


def _data_set_in(
    arguments: Sequence[str | Source], inputs: Sequence[TensorSpec], mode: Mode
) -> Path | None:
    if len(arguments) != 1 or not isinstance(only := arguments[0], str | Path):
        return None
    if os.path.isdir(only) and not (isinstance(only, str) and is_typed(only)):
        return Path(only)
    if mode is not Mode.SAMPLES or not os.path.exists(only):
        return None
    return Path(only) if is_file(only) or is_list(Path(only), inputs) else None


def _open_sources(
    sources: Sequence[Source],
    inputs: Sequence[TensorSpec],
    options: InputOptions,
    mode: Mode,
    random_count: int,
) -> DataSet:
    for source in sources:
        if isinstance(source, os.PathLike) and not os.path.lexists(source):
            raise InputError(f"{describe(source)}: there is no such file")
    check_options_apply(sources, inputs, options)
    has_media = bool({"picture", "sound"} & set(map(format_of, sources)))
    if mode is Mode.RUN and options.hop:
        raise InputError("--hop goes with --stream, or with --each for windows that share no state")
    if mode is Mode.STREAM or options.hop:
        return replace(open_stream(sources, inputs, options), has_media=has_media)
    count = random_count if any(isinstance(source, Random) for source in sources) else 1
    columns = [
        iterated_column(describe(source), count, spec.shape, partial(_repeat, source, spec))
        for source, spec in zip(sources, inputs, strict=True)
    ]
    data = DataSet(columns, is_one_run=mode is Mode.RUN, has_media=has_media)
    name = describe(sources[0]) if len(sources) == 1 and mode is Mode.SAMPLES else ""
    return replace(data, name_of=lambda index: name) if count == 1 else data


def _repeat(source: Source, spec: TensorSpec) -> Iterator[Source | Values]:
    if not isinstance(source, Random):
        return itertools.repeat(source)
    generator = random_generator(spec, source.seed)
    return (Values.one(random_values(spec, generator), Meaning.STORED) for _ in itertools.count())


def _open_data_set(
    path: Path,
    inputs: Sequence[TensorSpec],
    outputs: Sequence[TensorSpec],
    keys: Keys,
    options: InputOptions,
) -> DataSet | None:
    """None for a file that is a recording."""
    if not inputs:
        raise InputError("the model has no input, so it takes no data set")
    if path.is_dir():
        data = _open_folder(path, inputs, keys, options)
        return data if outputs else replace(data, classes=None, masks=None)
    if is_list(path, inputs):
        return _open_list(path, inputs, options)
    check_options_apply([path], inputs, options)
    if options.columns:
        if keys.inputs:
            raise InputError("give either --columns or --input")
        keys = replace(keys, inputs=options.columns)
    if format_of(path) != "table":
        is_recording = options.hop or options.frontend
        return None if is_recording else open_archive(Archive(path), inputs, outputs, keys)
    if not options.hop:
        return None if options.frontend else open_sheet(path, inputs, outputs, keys)
    if len(inputs) > 1:
        raise InputError(f"a log suits a model with one input, not {len(inputs)}: see --stream")
    return open_log(path, inputs[0], bool(outputs), keys, options)


def _open_list(path: Path, inputs: Sequence[TensorSpec], options: InputOptions) -> DataSet:
    files = listed_files(path)
    if are_raw(files[0], inputs):
        return _open_raw(files, inputs, options)
    if len(inputs) > 1 or options.hop:
        raise InputError(f"{path}: a list of such files suits one input, and takes no --hop")
    check_options_apply(files, inputs, options)
    column = listed_column("files", [file.absolute() for file in files])
    return DataSet([column], name_of=lambda k: str(files[k]))


def _open_raw(
    files: Sequence[Path], inputs: Sequence[TensorSpec], options: InputOptions
) -> DataSet:
    check_options_apply([Prefixed(files[0])], inputs, options)
    return open_raw_samples(files, inputs)


def _open_folder(
    path: Path, inputs: Sequence[TensorSpec], keys: Keys, options: InputOptions
) -> DataSet:
    first = next(list_files(path), None)
    is_readable = len(inputs) == 1 and first and format_of(first) == "bytes"  # and may have classes
    if first and first.parent == path and not is_readable and are_raw(first, inputs):
        return _open_raw(list(list_files(path)), inputs, options)
    if len(inputs) > 1:
        raise InputError(f"a folder suits a model with one input, not {len(inputs)}: use an .npz")
    if named := own_keys([*keys.inputs, keys.classes, *keys.expected]):
        raise InputError(f"{path}: a folder has no array or column {named[0]!r}")
    masks = keys.masks
    if not masks and (path / "images").is_dir() and (path / "masks").is_dir():
        path, masks = path / "images", path / "masks"
    files, classes = list_samples(path)
    check_options_apply(files, inputs, options)
    if not options.columns and inputs[0].dtype != object:
        check_column_order(path / name for name in files if format_of(name) == "table")
    if keys.expected and "/" not in files[0]:  # a dot in their names may be chance
        classes = None
    if options.hop:
        return open_recordings(path, files, classes, inputs[0], options)
    data = DataSet([_files_column("files", path, files)], name_of=lambda k: str(path / files[k]))
    if masks:
        return replace(
            data, masks=_files_column(str(masks), Path(masks), match_masks(files, Path(masks)))
        )
    source = "folders" if "/" in files[0] else "file names"
    return replace(data, classes=listed_column(source, np.array(classes))) if classes else data


def _files_column(name: str, folder: Path, files: Sequence[str]) -> Column:
    root = folder.absolute()  # for the workers
    return iterated_column(name, len(files), (), lambda: (root / file for file in files))


def _array_column(name: str, values: Any) -> Column:
    try:
        array = np.asarray(values)
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} is not an array: {error}") from None
    if not array.ndim:
        raise InputError(f"{name} is {values!r}, expected an array with a first axis of samples")
    # pandas holds names, and numbers of mixed types, as objects.
    return listed_column(name, np.array(array.tolist()) if array.dtype == object else array)


def _checked(data: DataSet, name: object) -> DataSet:
    if not data.count:
        raise InputError(f"{name}: there is no sample in it")
    for column in data.columns:
        if column.count != data.count:
            raise InputError(
                f"{name}: {column.name!r} has {column.count} samples, "
                f"expected {data.count} as in {data.inputs[0].name!r}"
            )
    return data


def _with_other_files(data: DataSet, outputs: Sequence[TensorSpec], keys: Keys) -> DataSet:
    if outputs and keys.classes and is_file(keys.classes):
        data = replace(data, classes=_classes_file(Path(keys.classes), data.count))
    if outputs and (files := [Path(key) for key in keys.expected if is_file(key)]):
        if len(files) < len(keys.expected):
            raise InputError("--expected takes either keys or files, not both")
        specs = [outputs] if len(files) == 1 else [[spec] for spec in outputs]
        if len(specs) != len(files):
            raise InputError(f"there are {len(files)} expected files for {len(outputs)} outputs")
        groups = map(partial(_expected_file, count=data.count), files, specs)
        data = replace(data, expected=dict(enumerate(itertools.chain(*groups))))
    return data


def _answers_sheet(path: Path, count: int) -> tuple[Sheet, list[int]]:
    """With all of its columns but for an index beside them."""
    sheet = Sheet(path, count)
    positions = list(range(sheet.table.width))
    return sheet, without_order(sheet.table, positions, "remove or rename it") or positions


def _classes_file(path: Path, count: int) -> Column:
    if format_of(path) == "table":
        return replace(sheet_classes(*_answers_sheet(path, count)), name=str(path))
    archive = Archive(path)
    if len(archive.columns) != 1:
        raise archive.error("expected one array of classes")
    return replace(*archive.columns.values(), name=str(path))


def _expected_file(path: Path, specs: Sequence[TensorSpec], count: int) -> list[Column]:
    if format_of(path) == "table":
        columns = sheet_columns(*_answers_sheet(path, count), specs)
    elif not (columns := (archive := Archive(path)).take_tensors(specs, TARGET_NAMES)):
        wanted = ", ".join(f"{spec.name!r} {list(spec.shape_signature)}" for spec in specs)
        raise archive.error(f"expected one array for each of the outputs {wanted}")
    return [replace(column, name=f"{path}: {column.name}") for column in columns]
