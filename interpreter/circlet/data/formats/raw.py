"""A tensor's bare bytes, little-endian, as on a device and in ONE's tools."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from circlet.data.formats.access import reading, whole_file
from circlet.errors import InputError


def read_raw(path: Path, dtype: np.dtype, count: int = -1) -> np.ndarray:
    """Flat. With a `count`, the file must have just so many values."""
    with reading(path, "raw bytes"):
        content = path.read_bytes()
    if count >= 0 and len(content) != count * dtype.itemsize:
        raise InputError(
            f"{path}: it has {len(content)} bytes, "
            f"expected {count * dtype.itemsize} for {count} {dtype} values"
        )
    if len(content) % dtype.itemsize:
        raise InputError(f"{path}: its {len(content)} bytes are no whole number of {dtype} values")
    if dtype.kind == "b":
        return np.frombuffer(content, np.uint8) != 0
    return np.frombuffer(content, dtype.newbyteorder("<")).astype(dtype)


def prefixed_paths(prefix: str, count: int, suffix: str = "") -> list[Path]:
    return [Path(f"{prefix}{position}{suffix}") for position in range(count)]


def write_prefixed(prefix: str, arrays: Sequence[np.ndarray]) -> None:
    """PREFIX0 and PREFIX0.shape, and so on, as luci_eval_driver writes them."""
    contents = {}
    for path, array in zip(prefixed_paths(prefix, len(arrays)), arrays, strict=True):
        if array.dtype == object:
            raise InputError(f"{path}: strings have no raw form; save them with -o")
        contents[path] = array.astype(array.dtype.newbyteorder("<")).tobytes()
        contents[Path(f"{path}.shape")] = ",".join(map(str, array.shape or [1])).encode()
    with ExitStack() as drafts:
        for path, content in contents.items():
            drafts.enter_context(whole_file(path)).write(content)
