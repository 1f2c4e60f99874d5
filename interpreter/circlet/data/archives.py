"""Which arrays of an .npz, .npy or HDF5 file are inputs, classes and expected outputs."""

import math
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from circlet.data.formats.columns import Column
from circlet.data.formats.hdf5 import ONE_GROUP, hdf5_columns
from circlet.data.formats.headings import CLASS_NAMES, names_order
from circlet.data.formats.numpy_files import npy_columns, npz_columns
from circlet.data.roles import (
    INPUT_NAMES,
    TARGET_NAMES,
    DataSet,
    Keys,
    NoSamplesError,
    has_single_score,
    is_one_hot,
    may_be_stored_elsewhere,
    own_keys,
)
from circlet.data.shapes import long_axes, may_be_picture, sample_shape, wrong_shape
from circlet.errors import InputError
from circlet.model import TensorSpec

_READERS = {".npz": npz_columns, ".npy": npy_columns, ".h5": hdf5_columns, ".hdf5": hdf5_columns}


class Archive:
    def __init__(self, path: Path | str, columns: Sequence[Column] = ()) -> None:
        """With `columns` it is in memory, and `path` is only what messages call it."""
        self.path = path
        columns = columns or _READERS[Path(path).suffix.lower()](Path(path))
        self.columns = {column.name: column for column in columns}
        self.unused = dict(self.columns)

    def take(self, key: str) -> Column:
        if key not in self.columns:
            raise self.error(f"it has no key {key!r}")
        self.unused.pop(key, None)
        return self.columns[key]

    def take_tensors(self, specs: Sequence[TensorSpec], names: Sequence[str]) -> list[Column]:
        """One for each tensor, or none: by its name, by ONE's layout, by `names`, or by shape."""
        numbered = [f"{ONE_GROUP}/{k}" for k in range(len(specs))]
        if f"{ONE_GROUP}/{len(specs)}" in self.unused:
            raise self.error(f"its samples have more than the model's {len(specs)} tensors")
        for keys in ([spec.name for spec in specs], numbered):
            if len(self.unused.keys() & keys) == len(specs):
                return list(map(self.take, keys))
        chosen = [
            self._only(self._fitting(spec), names if len(specs) == 1 else ()) for spec in specs
        ]
        return list(map(self.take, chosen)) if len(set(chosen) - {""}) == len(specs) else []

    def take_classes(self, outputs: Sequence[TensorSpec]) -> Column | None:
        keys = [key for key, column in self.unused.items() if _may_be_classes(column, outputs)]
        if keys and not (key := self._only(keys, CLASS_NAMES + TARGET_NAMES)):
            raise self.error(f"each of {keys} may hold the classes: choose with --classes")
        return self.take(key) if keys else None

    def has_fitting(self, specs: Sequence[TensorSpec]) -> bool:
        return all(map(self._fitting, specs))

    def error(self, problem: str, kind: type[InputError] = InputError) -> InputError:
        columns = list(self.columns.values())[:20]
        listed = ", ".join(f"{c.name!r} {c.dtype} {[c.count, *c.shape]}" for c in columns)
        return kind(f"{self.path}: {problem}; it has {listed or 'no array'}")

    def _fitting(self, spec: TensorSpec) -> list[str]:
        keys = [key for key, column in self.unused.items() if _fits(column.shape, spec)]
        return [key for key in keys if self.unused[key].shape] or keys

    def _only(self, keys: list[str], names: Sequence[str]) -> str:
        keys = [key for key in keys if key.lower() in names] or keys
        return keys[0] if len(keys) == 1 else ""


def open_archive(
    archive: Archive, inputs: Sequence[TensorSpec], outputs: Sequence[TensorSpec], keys: Keys
) -> DataSet:
    columns = list(map(archive.take, keys.inputs)) or archive.take_tensors(inputs, INPUT_NAMES)
    if len(columns) != len(inputs):
        wanted = ", ".join(f"{spec.name!r} {list(spec.shape_signature)}" for spec in inputs)
        if keys.inputs or archive.has_fitting(inputs):
            raise archive.error(f"give one --input KEY for each of the inputs {wanted}")
        raise archive.error(f"it has no samples for the inputs {wanted}", NoSamplesError)
    for column, spec in zip(columns, inputs, strict=True):
        # Before a sample is unpacked. Those of ONE's layout may be bare bytes, of another shape.
        is_large = math.prod(column.shape) > spec.dtype.itemsize * math.prod(spec.shape)
        if is_large and not _fits(column.shape, spec):
            raise wrong_shape(f"{archive.path}: a sample of {column.name!r}", column.shape, spec)
    if not outputs:
        return DataSet(columns)
    if keys.classes is not None or keys.expected:
        classes = next(map(archive.take, own_keys([keys.classes])), None)
        return DataSet(
            columns, classes, _by_output(map(archive.take, own_keys(keys.expected)), outputs)
        )
    names = {spec.name for spec in outputs}
    archive.unused = {
        key: column
        for key, column in archive.unused.items()
        if column.count == columns[0].count and (key in names or not names_order(key))
    }
    named = {k: archive.take(s.name) for k, s in enumerate(outputs) if s.name in archive.unused}
    classes = archive.take_classes(outputs)
    is_found = names & archive.columns.keys() or (classes and has_single_score(outputs))
    found = named if is_found else dict(enumerate(archive.take_tensors(outputs, TARGET_NAMES)))
    usable = {k: c for k, c in found.items() if not may_be_stored_elsewhere(c.dtype, outputs[k])}
    return DataSet(columns, classes, usable if classes else found)


def _fits(shape: tuple[int, ...], spec: TensorSpec) -> bool:
    planar = [shape[-1:] + shape[:-1]] if may_be_picture(spec) else []
    return any(sample_shape(each, spec) is not None for each in (shape, *planar))


def _may_be_classes(column: Column, outputs: Sequence[TensorSpec]) -> bool:
    shapes = [long_axes(spec.shape) for spec in outputs]
    is_named = column.name.lower() in CLASS_NAMES + TARGET_NAMES and not long_axes(column.shape)
    if not column.count or (all(len(shape) > 1 for shape in shapes) and not is_named):
        return False
    if not long_axes(column.shape):
        return column.dtype.kind != "f" or not has_single_score(outputs)
    if len(column.shape) != 1 or column.shape not in shapes or column.dtype.kind not in "biuf":
        return False
    with closing(column.batches(256)) as batches:
        return bool(is_one_hot(np.asarray(next(batches))).all())


def _by_output(given: Iterable[Column], outputs: Sequence[TensorSpec]) -> dict[int, Column]:
    columns = dict(enumerate(given))
    if columns and len(columns) != len(outputs):
        raise InputError(
            f"there are {len(columns)} expected arrays for {len(outputs)} outputs: "
            "give one for each, or choose an output with --output"
        )
    return columns
