"""Opens any source as a data set for a model. docs/data-sets.md has the rules."""

import itertools
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from enum import Enum
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from circlet.data.answers import with_other_files
from circlet.data.archives import Archive, open_archive
from circlet.data.folders import is_list, open_folder, open_list
from circlet.data.formats.columns import Column, iterated_column, listed_column
from circlet.data.formats.literals import is_typed
from circlet.data.meanings import Values
from circlet.data.options import InputOptions, check_options_apply
from circlet.data.random_values import random_values
from circlet.data.recordings import open_log, open_stream
from circlet.data.roles import (
    DataSet,
    Keys,
    NoSamplesError,
    check_has_inputs,
    is_file,
    own_keys,
)
from circlet.data.sheets import open_sheet
from circlet.data.sources import Random, Source, assign_inputs, describe, format_of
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
    return _checked(with_other_files(data, outputs, keys), arguments[0] if arguments else "")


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
    return (
        random_values(spec, source.seed) if isinstance(source, Random) else itertools.repeat(source)
    )


def _open_data_set(
    path: Path,
    inputs: Sequence[TensorSpec],
    outputs: Sequence[TensorSpec],
    keys: Keys,
    options: InputOptions,
) -> DataSet | None:
    """None for a file that is a recording."""
    check_has_inputs(inputs)
    if path.is_dir():
        data = open_folder(path, inputs, keys, options)
        return data if outputs else replace(data, classes=None, masks=None)
    if is_list(path, inputs):
        return open_list(path, inputs, options)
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
