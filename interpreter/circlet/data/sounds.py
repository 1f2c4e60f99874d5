"""A recording as a model's input: its rate and its channels."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from circlet.data.meanings import Meaning, Series
from circlet.data.options import InputOptions
from circlet.data.shapes import long_axes
from circlet.errors import InputError
from circlet.model import TensorSpec

_USUAL_RATE = 16000


def open_sound(path: Path, spec: TensorSpec, options: InputOptions) -> Series:
    from circlet.data.formats.sound import read_wav

    sound = read_wav(path)
    rate = options.rate_of(spec)
    if not rate and sound.rate != _USUAL_RATE:
        raise InputError(
            f"{path}: its sample rate is {sound.rate} Hz, and the model does not state its own: "
            f"give the rate that the model was trained at with --rate (often {_USUAL_RATE})"
        )
    wanted = options.annotation(spec).channels or _channels(sound.channels, spec)
    if wanted not in (1, sound.channels):
        raise InputError(f"{path}: it has {sound.channels} channels, expected {wanted}")
    if len(long_axes(spec.shape)) > 1 + (wanted > 1):
        raise InputError(
            f"{path}: input {spec.name!r} {list(spec.shape_signature)} has more axes than time and "
            "channels, so it likely takes features such as a spectrogram: give those as .npy, "
            "or the model that makes them with --frontend"
        )
    rate = rate or _USUAL_RATE

    def blocks() -> Iterator[np.ndarray]:
        return (block.mean(axis=1) if wanted == 1 else block for block in sound.blocks(rate))

    return Series(sound.length(rate), long_axes([wanted]), Meaning.SOUND, blocks, rate)


def _channels(count: int, spec: TensorSpec) -> int:
    if len(spec.shape) < 2:
        return 1
    return 2 if spec.shape[-1] == 2 else count if count in spec.shape else 1
