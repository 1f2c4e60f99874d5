"""Arrays in .npy and .npz files, with the samples along the first axis."""

import math
import zipfile
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from circlet.data.formats.access import reading
from circlet.data.formats.columns import SAMPLE_BYTES, Column, Samples, check_sample_size
from circlet.errors import InputError

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


def npy_columns(path: Path) -> list[Column]:
    with reading(path, "a .npy file"):
        return [_column(path, path.stem, lambda: path.open("rb"))]


def npz_columns(path: Path) -> list[Column]:
    with reading(path, "an .npz file"):
        with zipfile.ZipFile(path) as archive:
            members = [name for name in archive.namelist() if name.endswith(".npy")]
        return [_column(path, name[:-4], partial(_open_member, path, name)) for name in members]


@contextmanager
def _open_member(path: Path, name: str) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(path) as archive, archive.open(name) as file:
        yield file


def _read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    if np.lib.format.read_magic(file) == (1, 0):
        return np.lib.format.read_array_header_1_0(file)
    return np.lib.format.read_array_header_2_0(file)


def _column(path: Path, name: str, open_file: Opener) -> Column:
    with open_file() as file:
        shape, is_transposed, dtype = _read_header(file)
    count, sample, native = shape[0] if shape else 1, shape[1:], dtype.newbyteorder("=")

    def take(file: IO[bytes], start: int, length: int) -> np.ndarray:
        size = math.prod(sample) * dtype.itemsize
        with reading(path, f"an array, from sample {start} of {name!r} on"):
            content = file.read(length * size)
        if len(content) < length * size:
            raise InputError(f"{path}: {name!r} ends in sample {start + len(content) // size}")
        array = np.ndarray((length, *sample), dtype, content, order="F" if is_transposed else "C")
        return np.ascontiguousarray(array, native)

    def batches(size: int) -> Generator[Samples, None, None]:
        if dtype.hasobject:
            raise InputError(f"{path}: {name!r} holds pickled objects, which are never loaded")
        check_sample_size(path, name, sample, dtype)
        if is_transposed and math.prod(shape) * dtype.itemsize >= SAMPLE_BYTES:
            raise InputError(
                f"{path}: {name!r} is in Fortran order, which cannot be read sample by sample; "
                "save np.ascontiguousarray of it"
            )
        with reading(path, "an array"), open_file() as file:
            _read_header(file)
            whole = take(file, 0, count) if is_transposed else None
            for start in range(0, count, size):
                length = min(size, count - start)
                yield take(file, start, length) if whole is None else whole[start : start + size]

    return Column(name, count, sample, native, batches)
