"""HDF5: ONE's layout, where input j of sample i is /value/i/j, and plain arrays of samples."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from circlet.errors import InputError
from circlet.files.access import reading
from circlet.files.arrays import in_native_order
from circlet.files.datasets.columns import Column, Values, check_sample_size, stacked
from circlet.files.extras import import_extra

ONE_GROUP = "value"


def hdf5_columns(path: Path) -> list[Column]:
    """ONE's inputs are named value/0, value/1 and so on."""
    columns = []
    with _open(path) as file:
        for name in file:
            item = _member(file, name)
            if isinstance(item, _h5py().Dataset) and item.shape:
                columns.append(_array_column(path, name, item))
            elif name == ONE_GROUP and len(item):
                first = _member(item, "0")
                columns += [_one_column(path, item, str(k)) for k in range(len(first))]
    return columns


def _h5py() -> ModuleType:
    return import_extra("h5py", "hdf5", "reading HDF5")


@contextmanager
def _open(path: Path) -> Iterator[Any]:
    with reading(path, "HDF5"), _h5py().File(path, "r") as file:
        yield file


def _member(group: Any, name: str) -> Any:
    """HDF5 has three ways to point at other files. A data set must not read those."""
    link = group.get(name, getlink=True)
    if isinstance(link, _h5py().HardLink):
        item = group[name]
        if not isinstance(item, _h5py().Dataset) or not (item.external or item.is_virtual):
            return item
    problem = "is missing" if link is None else "is a link or is stored in another file"
    raise InputError(f"{group.file.filename}: {group.name.rstrip('/')}/{name} {problem}")


def _array_column(path: Path, name: str, array: Any) -> Column:
    count, shape, dtype = len(array), array.shape[1:], array.dtype

    def batches(size: int) -> Generator[Values, None, None]:
        check_sample_size(path, name, shape, dtype)
        with _open(path) as file:
            stored = _member(file, name)
            for start in range(0, count, size):
                with reading(path, f"HDF5, from sample {start} of {name!r} on"):
                    values = in_native_order(stored[start : start + size])
                yield values

    return Column(name, count, shape, dtype.newbyteorder("="), batches)


def _one_column(path: Path, group: Any, position: str) -> Column:
    count, is_raw, name = len(group), "rawData" in group.attrs, f"{ONE_GROUP}/{position}"
    width, first = len(_member(group, "0")), _member(_member(group, "0"), position)

    def read(samples: Any, index: int) -> np.ndarray:
        with reading(path, f"HDF5, at sample {index}"):
            sample = _member(samples, str(index))
            if len(sample) != width:
                raise ValueError(f"it has {len(sample)} inputs, expected {width} as in sample 0")
            array = _member(sample, position)
            check_sample_size(path, name, array.shape, array.dtype)
            return in_native_order(np.asarray(array[()]))

    def batches(size: int) -> Generator[Values, None, None]:
        with _open(path) as file:
            samples = _member(file, ONE_GROUP)
            for start in range(0, count, size):
                arrays = [read(samples, k) for k in range(start, min(start + size, count))]
                yield [array.tobytes() for array in arrays] if is_raw else stacked(arrays)

    return Column(name, count, first.shape, first.dtype, batches)
