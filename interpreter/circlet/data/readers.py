"""One reader for each kind of source. Each tells what its values mean, and converts nothing."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from circlet.data.archives import Archive
from circlet.data.formats.access import read_text
from circlet.data.formats.arrays import read_npy, read_npz
from circlet.data.formats.c_arrays import read_c_array
from circlet.data.formats.columns import check_sample_size
from circlet.data.formats.features import find_features
from circlet.data.formats.hdf5 import ONE_GROUP
from circlet.data.formats.literals import literal_array, parse_typed, read_json
from circlet.data.formats.raw import read_raw
from circlet.data.formats.tables import Table
from circlet.data.meanings import Meaning, Series, Values, as_values
from circlet.data.options import InputOptions
from circlet.data.pixels import read_picture
from circlet.data.random_values import random_values
from circlet.data.shapes import long_axes, sample_shape, wrong_shape
from circlet.data.sounds import open_sound
from circlet.data.sources import Member, Prefixed, Random, Source, Typed, choose_member, format_of
from circlet.errors import InputError
from circlet.model import TensorSpec
from circlet.model.checks import located

_CHEAP_BYTES = 2**26


def read_source(
    source: Source, spec: TensorSpec, options: InputOptions, is_series: bool = False
) -> Values | Series:
    """An array that has a shape of its own, or else rows that take the input's."""
    match choose_member(source, spec.name) if isinstance(source, Path) else source:
        case Typed(text):
            return _read_typed(text, spec)
        case Random(seed):
            return next(random_values(spec, seed))
        case Prefixed(path):
            count = -1 if is_series else math.prod(spec.shape)
            return Series.of(read_raw(path, _raw_type(spec), count), Meaning.STORED)
        case Member(path, key) if format_of(path) == "table":
            return open_table(Table(path), key, spec, is_series)
        case Member(path, key) if format_of(path) == "source":
            return _read_c_array(path, key, spec, options.raw)
        case Member(path, key) if format_of(path) == "json":
            return _read_json(path, key, spec)
        case Member(path, key):
            return _read_member(path, key, spec, is_series)
        case Path() as path:
            return _read_file(path, spec, options, is_series)


def open_table(
    table: Table, key: str, spec: TensorSpec, is_series: bool, answers: Sequence[int] = ()
) -> Series:
    """Without a `key`, all columns but times, indices and `answers`."""
    if spec.dtype == object:
        raise InputError(f"{table.path}: input {spec.name!r} takes strings, as .txt, .json or .npy")
    positions = find_features(table, key, spec.shape_signature, is_series, answers)
    count, row = sum(1 for _ in table.rows()), long_axes([len(positions)])
    if count == 1:
        return Series.of(next(table.blocks(positions)), Meaning.WRITTEN)
    return Series(
        count, row, Meaning.WRITTEN, lambda: (b.reshape(-1, *row) for b in table.blocks(positions))
    )


def _read_file(
    path: Path, spec: TensorSpec, options: InputOptions, is_series: bool
) -> Values | Series:
    match format_of(path):
        case "array":
            return Values.one(read_npy(path), Meaning.TYPED)
        case "json":
            return _read_json(path, None, spec)
        case "table" if spec.dtype == object and path.suffix.lower() == ".txt":
            return _read_strings(path, spec)
        case "table":
            return open_table(Table(path), ",".join(options.columns), spec, is_series)
        case "bytes":
            return Series.of(read_raw(path, _raw_type(spec)), Meaning.STORED)
        case "sound":
            return open_sound(path, spec, options)
    return Values.one(read_picture(path, spec, options.layout), Meaning.PIXELS)


def _read_c_array(path: Path, name: str, spec: TensorSpec, raw: bool) -> Series:
    numbers, is_typed = read_c_array(path, name)
    if raw and numbers.dtype == np.uint8:  # as `xxd -i` writes a tensor's bytes
        if numbers.size % spec.dtype.itemsize:
            raise InputError(f"{path}: its {numbers.size} bytes are no whole {spec.type} values")
        return Series.of(numbers.view(_raw_type(spec)), Meaning.STORED)
    if is_typed and (spec.quantization or numbers.dtype == np.uint8):
        return Series.of(numbers, Meaning.TYPED)
    if spec.quantization and numbers.dtype.kind != "f" and not raw:
        raise InputError(
            f"{path}: the integers of {name} may be real or stored values: declare it as float or "
            f"{spec.type}_t, or give --raw for stored ones"
        )
    return Series.of(numbers, Meaning.WRITTEN)


def _read_member(path: Path, key: str, spec: TensorSpec, is_series: bool) -> Values:
    """A small archive may hold gigabytes, which an input of another shape would only refuse."""
    column, is_sample = Archive(path).take(key), key.startswith(f"{ONE_GROUP}/")
    shape = (column.count, *column.shape)
    samples = (column.shape, shape, column.shape[1:])
    is_unfit = not is_series and all(sample_shape(sample, spec) is None for sample in samples)
    size = math.prod(shape) * column.dtype.itemsize
    if is_unfit and size > max(_CHEAP_BYTES, 2 * path.stat().st_size):
        raise wrong_shape(f"{path}: {key!r}", shape, spec)
    if path.suffix.lower() == ".npz":  # it alone may hold an array with no axis, or no values
        return Values.one(read_npz(path, key)[key], Meaning.TYPED)
    if column.count > 1 if is_sample else not column.count:
        raise InputError(f"{path}: it has {column.count} samples, expected one; see --each")
    check_sample_size(path, key, shape, column.dtype)
    [values] = column.batches(column.count)
    member: Any = values[0] if is_sample else values
    with located(str(path)):
        return as_values(member, spec)


def _read_json(path: Path, key: str | None, spec: TensorSpec) -> Values | Series:
    value = read_json(path)
    with located(str(path)):
        if key is not None and (not isinstance(value, dict) or key not in value):
            raise InputError(f"it has no key {key!r}")
        return _from_literal(value if key is None else value[key], spec)


def _read_typed(text: str, spec: TensorSpec) -> Values | Series:
    if re.fullmatch(r"-?\d+,\d+", text) and math.prod(spec.shape) == 1:
        raise InputError(
            f"{text} may be one number or two: type {text.replace(',', '.')} or [{text}]"
        )
    with located("the typed input"):
        return _from_literal(parse_typed(text), spec)


def _from_literal(value: Any, spec: TensorSpec) -> Values | Series:
    array = literal_array(value, wants_strings=spec.dtype == object)
    has_shape = 1 < array.ndim == len(spec.shape) and -1 in spec.shape_signature
    return (Values.one if has_shape else Series.of)(array, Meaning.WRITTEN)


def _read_strings(path: Path, spec: TensorSpec) -> Series:
    if not (text := read_text(path).strip()):
        raise InputError(f'{path}: there is no text in it; an empty string is typed as ""')
    lines = [text] if set(spec.shape_signature) <= {1} else map(str.strip, text.split("\n"))
    return Series.of(np.array(list(filter(None, lines)), object), Meaning.STORED)


def _raw_type(spec: TensorSpec) -> np.dtype:
    if spec.dtype == object or spec.type == "bfloat16":
        raise InputError(f"input {spec.name!r} is {spec.type}, which is not read from raw bytes")
    return spec.dtype
