"""HDF5: plain arrays of samples, and ONE's two layouts.

Input j of sample i is /value/i/j. An nnpackage's test data is one sample, with input j at /value/j.
"""

import math
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from circlet.data.formats.access import reading
from circlet.data.formats.arrays import in_native_order
from circlet.data.formats.columns import Column, Samples, check_sample_size, stacked
from circlet.data.formats.extras import import_extra
from circlet.errors import InputError

ONE_GROUP = "value"


def hdf5_columns(path: Path) -> list[Column]:
    """ONE's inputs are named value/0, value/1 and so on."""
    columns = []
    with _open(path) as file:
        for name in file:
            item = _member(file, name)
            if _is_array(item) and item.shape:
                columns.append(_array_column(path, name, item))
            elif name == ONE_GROUP and not _is_array(item) and len(item):
                width = len(_sample(item, 0))
                columns += [_one_column(path, item, str(k)) for k in range(width)]
    return columns


def read_samples(path: Path) -> list[list[np.ndarray]]:
    """Of ONE's layouts, by sample and then by position."""
    columns = [each for each in hdf5_columns(path) if each.name.startswith(f"{ONE_GROUP}/")]
    if not columns:
        raise InputError(f"{path}: it has no arrays under /{ONE_GROUP}")
    samples = zip(*(column.batches(1) for column in columns), strict=True)
    return [[np.asarray(batch[0]) for batch in sample] for sample in samples]


def _h5py() -> ModuleType:
    return import_extra("h5py", "hdf5", "reading HDF5")


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    with reading(path, "HDF5"), _h5py().File(path, "r") as file:
        yield file


def _is_array(item: Any) -> bool:
    return isinstance(item, _h5py().Dataset)


def _sample(samples: Any, index: int) -> Any:
    """The group that holds a sample's inputs."""
    item = _member(samples, str(index))
    return samples if index == 0 and _is_array(item) else item


def _stored(array: Any) -> Any:
    """For what was declared but never written, HDF5 makes up any number of zeros."""
    if array.chunks:
        grid = zip(array.shape, array.chunks, strict=True)
        is_whole = array.id.get_num_chunks() >= math.prod(-(-size // step) for size, step in grid)
    else:
        is_whole = array.id.get_storage_size() > 0 or not math.prod(array.shape)
    if not is_whole:
        raise InputError(
            f"{array.file.filename}: {array.name} is declared as {list(array.shape)}, "
            "but not all of its values were written"
        )
    return array


def _member(group: Any, name: str) -> Any:
    """HDF5 has three ways to point at other files. A data set must not read those."""
    link = group.get(name, getlink=True)
    if isinstance(link, _h5py().HardLink):
        item = group[name]
        if not _is_array(item) or not (item.external or item.is_virtual):
            return item
    problem = "is missing" if link is None else "is a link or is stored in another file"
    raise InputError(f"{group.file.filename}: {group.name.rstrip('/')}/{name} {problem}")


def _array_column(path: Path, name: str, array: Any) -> Column:
    count, shape, dtype = len(array), array.shape[1:], array.dtype

    def batches(size: int) -> Generator[Samples, None, None]:
        check_sample_size(path, name, shape, dtype)
        with _open(path) as file:
            stored = _stored(_member(file, name))
            for start in range(0, count, size):
                with reading(path, f"HDF5, from sample {start} of {name!r} on"):
                    values = in_native_order(stored[start : start + size])
                yield values

    return Column(name, count, shape, dtype.newbyteorder("="), batches)


def _one_column(path: Path, group: Any, position: str) -> Column:
    is_raw, name = "rawData" in group.attrs, f"{ONE_GROUP}/{position}"
    count = 1 if _is_array(_member(group, "0")) else len(group)
    width, first = len(_sample(group, 0)), _member(_sample(group, 0), position)
    if not _is_array(first) or first.shape is None:
        raise InputError(f"{path}: {first.name} is no array")

    def read(samples: Any, index: int) -> np.ndarray:
        with reading(path, f"HDF5, at sample {index}"):
            sample = _sample(samples, index)
            if len(sample) != width:
                raise ValueError(f"it has {len(sample)} inputs, expected {width} as in sample 0")
            array = _member(sample, position)
            check_sample_size(path, name, array.shape, array.dtype)
            return in_native_order(np.asarray(_stored(array)[()]))

    def batches(size: int) -> Generator[Samples, None, None]:
        with _open(path) as file:
            samples = _member(file, ONE_GROUP)
            for start in range(0, count, size):
                arrays = [read(samples, k) for k in range(start, min(start + size, count))]
                yield [array.tobytes() for array in arrays] if is_raw else stacked(arrays)

    return Column(name, count, first.shape, first.dtype, batches)
