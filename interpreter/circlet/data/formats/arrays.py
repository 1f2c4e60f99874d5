"""numpy's .npy and .npz files. Nothing is ever pickled or unpickled."""

import re
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from circlet.data.formats.access import reading, whole_file
from circlet.errors import InputError

# Keys become the names of zip members, which must not lead out of a folder when unpacked.
_HARMLESS_KEY = re.compile(r"\w[\w.;-]*(/\w[\w.;-]*)*(:\d+)?")
_UNPACKED_BYTES = 1 << 32


def read_npy(path: Path) -> np.ndarray:
    with reading(path, "a .npy file"), path.open("rb") as file:
        return in_native_order(np.lib.format.read_array(file, allow_pickle=False))


def write_npy(path: Path, array: np.ndarray) -> None:
    with whole_file(path) as file:
        # Given a real file, numpy writes from C and loses the reason for a failure.
        writer = SimpleNamespace(write=file.write)
        np.lib.format.write_array(writer, _storable(path.name, array), allow_pickle=False)


def read_npz(path: Path, only: str | None = None) -> dict[str, np.ndarray]:
    """All arrays, or only the one with this key if it is there."""
    with reading(path, "an .npz file"), zipfile.ZipFile(path) as archive:
        entries = {entry.filename.removesuffix(".npy"): entry for entry in archive.infolist()}
        entries = {key: entry for key, entry in entries.items() if only in (None, key)}
        if (size := sum(entry.file_size for entry in entries.values())) > _UNPACKED_BYTES:
            raise ValueError(f"it unpacks to {size} bytes, expected at most {_UNPACKED_BYTES}")
        return {
            key: in_native_order(np.lib.format.read_array(archive.open(entry), allow_pickle=False))
            for key, entry in entries.items()
        }


def write_npz(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    # np.savez takes its keys as keyword arguments, so it could not store one called "file".
    with whole_file(path) as file, zipfile.ZipFile(file, "w") as archive:
        for key, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{key}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, _storable(key, array), allow_pickle=False)


def archive_keys(names: Sequence[str], stem: str) -> list[str]:
    """The names if all can serve as keys of an .npz file, else `stem`_0, `stem`_1 and so on."""
    usable = {
        name
        for name in names
        if len(name) < 1000 and _HARMLESS_KEY.fullmatch(name) and not name.endswith(".npy")
    }
    return list(names) if len(usable) == len(names) else [f"{stem}_{k}" for k in range(len(names))]


def type_name(array: np.ndarray) -> str:
    """Strings are objects in memory and fixed-width bytes in a file, but one type."""
    return "string" if array.dtype.kind in "SO" else array.dtype.name


def in_native_order(array: np.ndarray) -> np.ndarray:
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _storable(key: str, array: np.ndarray) -> np.ndarray:
    if array.dtype != object:
        return array
    strings = array.astype(bytes)
    if strings.tolist() != array.tolist():
        raise InputError(f"{key!r} has a string that ends in a zero byte, which numpy would drop")
    return strings
