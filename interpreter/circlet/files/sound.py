"""WAV files. Python's `wave` reads neither floats nor, before 3.12, most 24-bit files."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from circlet.files.access import reading

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_UNKNOWN_SIZES = (0x7FFFF000, 0xFFFFFFFF)  # what sox and ffmpeg write into a pipe
_BLOCK_SAMPLES = 2**16


class Sound(NamedTuple):
    data: memoryview
    encoding: int
    width: int  # of a sample, in bytes
    channels: int
    rate: int

    def blocks(self) -> Iterator[np.ndarray]:
        """float64 [time, channels], from -1 to 1. All at once would dwarf the file."""
        size = _BLOCK_SAMPLES * self.width * self.channels
        for start in range(0, len(self.data) or 1, size):
            samples = _decode(self.data[start : start + size], self.encoding, self.width)
            yield samples.reshape(-1, self.channels)


def read_wav(path: Path) -> Sound:
    with reading(path, "a WAV file"):
        header, data = _format_and_data(memoryview(path.read_bytes()))
        encoding, channels, rate, _, stride = struct.unpack_from("<HHIIH", header)
        if encoding == _EXTENSIBLE:
            [encoding] = struct.unpack_from("<H", header, 24)
        if not channels or not stride or stride % channels:
            raise ValueError(f"it has {channels} channels in {stride} bytes")
        width = stride // channels
        if width not in {_PCM: (1, 2, 3, 4), _FLOAT: (4, 8)}.get(encoding, ()):
            raise ValueError(
                f"it has encoding {encoding} in {8 * width} bits, expected PCM or floats"
            )
        return Sound(data[: len(data) - len(data) % stride], encoding, width, channels, rate)


def _format_and_data(content: memoryview) -> tuple[memoryview, memoryview]:
    if content[:4] != b"RIFF" or content[8:12] != b"WAVE":
        raise ValueError(f"it starts with {bytes(content[:12])!r}, expected RIFF and WAVE")
    chunks: dict[bytes, memoryview] = {}
    position = 12
    while position + 8 <= len(content) and not {b"fmt ", b"data"} <= chunks.keys():
        name, size = struct.unpack_from("<4sI", content, position)
        chunks[name] = content[position + 8 : position + 8 + size]
        if len(chunks[name]) < size and size not in _UNKNOWN_SIZES:
            raise ValueError(f"it is cut short: a chunk has {len(chunks[name])} of {size} bytes")
        position += 8 + size + size % 2
    if not {b"fmt ", b"data"} <= chunks.keys():
        raise ValueError("it lacks the format or the data")
    return chunks[b"fmt "], chunks[b"data"]


def _decode(data: memoryview, encoding: int, width: int) -> np.ndarray:
    if encoding == _FLOAT:
        return np.frombuffer(data, f"<f{width}").astype(np.float64)
    stored = np.frombuffer(data, np.uint8).reshape(-1, width)
    if width == 1:  # the only unsigned width
        return stored / 128 - 1
    return np.pad(stored, ((0, 0), (4 - width, 0))).view("<i4") / 2**31
