"""A recording as a model's input: its rate, its channels and its scale."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from circlet.data.meanings import Meaning, Series
from circlet.data.options import InputOptions
from circlet.data.shapes import long_axes
from circlet.errors import InputError
from circlet.model import TensorSpec

_USUAL_RATE = 16000
_WIDEST_PLAIN_RANGE = 4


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
            "channels, so it likely takes features such as a spectrogram: give those as .npy"
        )
    rate = rate or _USUAL_RATE

    def blocks() -> Iterator[np.ndarray]:
        return (block.mean(axis=1) if wanted == 1 else block for block in sound.blocks(rate))

    return Series(sound.length(rate), long_axes([wanted]), Meaning.SOUND, blocks, rate)


def from_sound(samples: np.ndarray, spec: TensorSpec, options: InputOptions) -> np.ndarray:
    """Real values as floats, or stored ones as integers."""
    ends, raw = options.normalization.ends if options.normalization else (), options.raw
    real_type = np.float64 if spec.type == "float64" else np.float32
    if spec.type == "int16" and not ends and (raw or not spec.quantization):
        return _whole(samples, spec, (-32768, 32768)).astype(np.int16)
    if ends and spec.dtype.kind in "iu" and not spec.quantization:
        return _whole(samples, spec, ends)
    if ends:
        return _spread(samples, ends).astype(real_type)
    if spec.dtype.kind != "f" and not _is_for_unit_range(spec):
        raise InputError(
            f"the model does not say how sound maps to its {spec.type} input {spec.name!r}: "
            "give the real values of full scale with --range LO,HI (often -1,1 or -32768,32768)"
        )
    return samples.astype(real_type)


def _spread(samples: np.ndarray, ends: tuple[float, ...]) -> np.ndarray:
    return (ends[0] + ends[1]) / 2 + samples * (ends[1] - ends[0]) / 2


def _whole(samples: np.ndarray, spec: TensorSpec, ends: tuple[float, ...]) -> np.ndarray:
    """Resampling overshoots a loud peak, and full scale may be one step past the type's end."""
    steps, most = np.rint(_spread(samples.clip(-1, 1), ends)), np.iinfo(spec.dtype).max
    return np.where(steps == most + 1, most, steps).astype(np.int64)


def _channels(count: int, spec: TensorSpec) -> int:
    if len(spec.shape) < 2:
        return 1
    return 2 if spec.shape[-1] == 2 else count if count in spec.shape else 1


def _is_for_unit_range(spec: TensorSpec) -> bool:
    """An input that was calibrated on 16-bit numbers would turn -1..1 into silence."""
    if spec.quantization is None:
        return False
    return spec.quantization.scales.max() * 2 ** (8 * spec.dtype.itemsize) <= _WIDEST_PLAIN_RANGE
