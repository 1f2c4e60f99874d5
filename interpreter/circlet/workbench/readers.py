"""One reader for each kind of input. In what they give, floats are real and integers stored."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from circlet.data.formats.access import read_text
from circlet.data.formats.arrays import read_npy, read_npz
from circlet.data.formats.features import read_features
from circlet.data.formats.hdf5 import HDF5_SUFFIXES, hdf5_columns, read_hdf5
from circlet.data.formats.literals import literal_array, parse_typed, read_json
from circlet.data.formats.numpy_files import npz_columns
from circlet.data.formats.raw import read_raw
from circlet.data.formats.tables import TABLE_SUFFIXES
from circlet.data.shapes import sample_shape
from circlet.data.sources import Member, Prefixed, Random, Source, Typed, choose_member
from circlet.errors import InputError
from circlet.model import TensorSpec
from circlet.model.checks import located
from circlet.workbench.input_options import InputOptions
from circlet.workbench.number_types import from_bytes, from_written, real_or_stored
from circlet.workbench.pictures import read_picture
from circlet.workbench.random_values import random_generator, random_values
from circlet.workbench.sounds import read_sound

_CHEAP_BYTES = 2**26


class Values(NamedTuple):
    array: np.ndarray
    has_shape: bool = False  # else it is flat or in rows, and takes the input's


def read_values(source: Source, spec: TensorSpec, options: InputOptions) -> Values:
    match choose_member(source, spec.name) if isinstance(source, Path) else source:
        case Path() as path:
            return _reader(path)(path, spec, options)
        case Member(path, key):
            return _read_member(path, key, spec, options)
        case Prefixed(path):
            return _read_prefixed(path, spec)
        case Typed(text):
            return _read_typed(text, spec, options)
        case Random(seed):
            return Values(random_values(spec, random_generator(spec, seed)), True)


def read_series(source: Source, spec: TensorSpec, options: InputOptions) -> np.ndarray:
    """For a stream, where a raw file is not cut to the input's size."""
    if isinstance(source, Prefixed):
        return _read_bytes(source.path, spec, options).array
    if isinstance(source, Path):
        is_table = source.suffix.lower() in TABLE_SUFFIXES and spec.dtype != object
        source = Member(source, "") if is_table else choose_member(source, spec.name)
    if isinstance(source, Member):
        return _read_member(source.path, source.key, spec, options, is_series=True).array
    return read_values(source, spec, options).array


def check_options_apply(sources: Sequence[Source], options: InputOptions) -> None:
    readers = {_reader(source) for source in sources if isinstance(source, Path)}
    given = options.normalization
    is_for_sound = given and given.ends and not options.layout and _read_sound in readers
    if (given or options.layout) and _read_picture not in readers and not is_for_sound:
        raise InputError("--range, --mean, --std and --layout are for pictures, and there is none")
    if options.rate and _read_sound not in readers:
        raise InputError("--rate is for .wav files, and there is none")


def _read_array(path: Path, spec: TensorSpec, options: InputOptions) -> Values:
    return Values(real_or_stored(read_npy(path), spec, options.raw), True)


def _read_member(
    path: Path, key: str, spec: TensorSpec, options: InputOptions, is_series: bool = False
) -> Values:
    suffix = path.suffix.lower()
    if suffix in TABLE_SUFFIXES:
        return _read_table(path, spec, options, key, is_series)
    if suffix != ".json" and not is_series:
        _check_before_unpacking(path, key, spec)
    members: Any
    if suffix in HDF5_SUFFIXES:
        members = {} if (stored := read_hdf5(path, key)) is None else {key: stored}
    else:
        members = read_json(path) if suffix == ".json" else read_npz(path, key)
    with located(str(path)):
        if not isinstance(members, dict) or key not in members:
            raise InputError(f"it has no key {key!r}")
        if suffix == ".json":
            return _from_literal(members[key], spec, options)
        if type(member := members[key]) is bytes:
            return Values(from_bytes(member, spec), True)
        return Values(real_or_stored(np.asarray(member), spec, options.raw), True)


def _check_before_unpacking(path: Path, key: str, spec: TensorSpec) -> None:
    """A small archive may hold gigabytes, which an input of another shape would only refuse."""
    columns = npz_columns(path) if path.suffix.lower() == ".npz" else hdf5_columns(path)
    for column in (each for each in columns if each.name == key):
        shape = (column.count, *column.shape)
        size = math.prod(shape) * column.dtype.itemsize
        samples = (column.shape, shape, column.shape[1:])
        is_unfit = all(sample_shape(sample, spec) is None for sample in samples)
        if is_unfit and size > max(_CHEAP_BYTES, 2 * path.stat().st_size):
            raise InputError(
                f"{path}: {key!r} has shape {list(shape)}, "
                f"but input {spec.name!r} takes {list(spec.shape_signature)}"
            )


def _read_json(path: Path, spec: TensorSpec, options: InputOptions) -> Values:
    value = read_json(path)
    with located(str(path)):
        return _from_literal(value, spec, options)


def _read_typed(text: str, spec: TensorSpec, options: InputOptions) -> Values:
    if re.fullmatch(r"-?\d+,\d+", text) and math.prod(spec.shape) == 1:
        raise InputError(
            f"{text} may be one number or two: type {text.replace(',', '.')} or [{text}]"
        )
    with located("the typed input"):
        return _from_literal(parse_typed(text), spec, options)


def _from_literal(value: Any, spec: TensorSpec, options: InputOptions) -> Values:
    array = literal_array(value, wants_strings=spec.dtype == object)
    if spec.dtype != object:
        array = from_written(array, spec, options.raw)
    return Values(array, 1 < array.ndim == len(spec.shape) and -1 in spec.shape_signature)


def _read_text(path: Path, spec: TensorSpec, options: InputOptions) -> Values:
    if spec.dtype != object:
        return _read_table(path, spec, options)
    if not (text := read_text(path).strip()):
        raise InputError(f'{path}: there is no text in it; an empty string is typed as ""')
    if set(spec.shape_signature) <= {1}:
        return Values(np.array([text], object))
    return Values(np.array([line.strip() for line in text.split("\n") if line.strip()], object))


def _read_table(
    path: Path, spec: TensorSpec, options: InputOptions, key: str = "", is_series: bool = False
) -> Values:
    if spec.dtype == object:
        raise InputError(f"{path}: input {spec.name!r} takes strings, as .txt, .json or .npy")
    numbers = read_features(path, key, spec.shape_signature, is_series)
    with located(str(path)):
        return Values(from_written(numbers, spec, options.raw))


def _read_bytes(path: Path, spec: TensorSpec, options: InputOptions) -> Values:
    return Values(read_raw(path, _raw_type(spec)))


def _read_prefixed(path: Path, spec: TensorSpec) -> Values:
    return Values(read_raw(path, _raw_type(spec), math.prod(spec.shape)).reshape(spec.shape), True)


def _raw_type(spec: TensorSpec) -> np.dtype:
    if spec.dtype == object or spec.type == "bfloat16":
        raise InputError(f"input {spec.name!r} is {spec.type}, which is not read from raw bytes")
    return spec.dtype


def _read_sound(path: Path, spec: TensorSpec, options: InputOptions) -> Values:
    return Values(read_sound(path, spec, options))


def _read_picture(path: Path, spec: TensorSpec, options: InputOptions) -> Values:
    normalization = options.normalization_of(spec)
    return Values(read_picture(path, spec, normalization, options.layout, options.raw), True)


_Reader = Callable[[Path, TensorSpec, InputOptions], Values]
_READERS: Mapping[str, _Reader] = {
    ".npy": _read_array,
    ".json": _read_json,
    ".txt": _read_text,
    ".wav": _read_sound,
    **dict.fromkeys((".csv", ".tsv"), _read_table),
    **dict.fromkeys((".bin", ".raw"), _read_bytes),
}


def _reader(path: Path) -> _Reader:
    """Pictures have many suffixes and are told by their content."""
    return _READERS.get(path.suffix.lower(), _read_picture)
