"""WAV files, as samples from -1 to 1."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from circlet.data.formats.access import reading
from circlet.errors import InputError

_MOST_STRETCH = 100  # by resampling, which could else turn a small file into gigabytes
# Not all that libsndfile knows: a FLAC file of silence unpacks without bound.
_FORMATS = ("WAV", "WAVEX", "RF64")
_BLOCK_SAMPLES = 2**16
_LOUDEST = 32  # floats may pass full scale, but by 30 dB they are in another unit
# Into a pipe, programs write a length of about 2 or 4 GiB. sox rounds it down to whole frames.
_PLACEHOLDERS = (range(2**31 - 2**17, 2**31 + 1), range(2**32 - 2**17, 2**32))
# libsndfile reads what there is, and tells only its log of the rest.
_SHORTFALL = re.compile(r"^data : (\d+) \(should be (\d+)\)", re.MULTILINE)


class Sound(NamedTuple):
    path: Path
    channels: int
    rate: int
    frames: int

    def length(self, rate: int) -> int:
        """Rounded as soxr does."""
        if rate > _MOST_STRETCH * self.rate:
            raise InputError(
                f"{self.path}: its sample rate is {self.rate} Hz, too low to resample to {rate} Hz"
            )
        return (2 * self.frames * rate + self.rate) // (2 * self.rate)

    def blocks(self, rate: int) -> Iterator[np.ndarray]:
        """float64 [time, channels] at `rate`. All at once would dwarf the file."""
        if rate == self.rate:
            yield from self._decoded()
            return
        import soxr

        resampler = soxr.ResampleStream(self.rate, rate, self.channels, "float64")
        yield from map(resampler.resample_chunk, self._decoded())
        yield resampler.resample_chunk(np.empty((0, self.channels)), last=True)

    def _decoded(self) -> Iterator[np.ndarray]:
        with _open(self.path) as file:
            while len(block := file.read(_BLOCK_SAMPLES, always_2d=True)):
                if not (peak := np.abs(block).max()) <= _LOUDEST:
                    raise InputError(
                        f"{self.path}: its samples reach {peak:g}, expected sound from -1 to 1"
                    )
                yield block


def read_wav(path: Path) -> Sound:
    with _open(path) as file:
        if file.format not in _FORMATS:
            raise ValueError(f"it is {file.format}; convert it")
        if shortfall := _SHORTFALL.search(file.extra_info):
            declared, present = map(int, shortfall.groups())
            if not any(declared in sizes for sizes in _PLACEHOLDERS):
                raise ValueError(f"it is cut short: it has {present} of {declared} bytes of sound")
        if not file.frames:
            raise ValueError("its header says that there is no sound in it")
        return Sound(path, file.channels, file.samplerate, file.frames)


@contextmanager
def _open(path: Path) -> Iterator[soundfile.SoundFile]:
    # Python opens it, since libsndfile calls every failure to do so a "system error".
    with reading(path, "a WAV file"), path.open("rb") as content:
        try:
            with soundfile.SoundFile(content.fileno(), closefd=False) as file:
                yield file
        except soundfile.LibsndfileError as error:
            raise ValueError(error.error_string) from None
