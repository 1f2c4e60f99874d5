"""A recording as a model's input: its channels and its scale. It is never resampled."""

import logging
from pathlib import Path

import numpy as np

from circlet.errors import InputError
from circlet.files.sound import read_wav
from circlet.model import TensorSpec
from circlet.model.annotations import Annotation

logger = logging.getLogger("circlet.inputs")

_WIDEST_PLAIN_RANGE = 4


def read_sound(
    path: Path, spec: TensorSpec, annotation: Annotation, ends: tuple[float, ...], raw: bool
) -> np.ndarray:
    """[time, channels]: real values as floats, or stored ones as integers."""
    sound = read_wav(path)
    rate = sound.rate
    if annotation.sample_rate not in (0, rate):
        raise InputError(
            f"{path}: its sample rate is {rate} Hz, but the model's is {annotation.sample_rate} Hz"
        )
    if not annotation.sample_rate:
        logger.info("%s is taken at its own %d Hz; the model does not state a rate", path, rate)
    wanted = annotation.channels or _channels(sound.channels, spec)
    blocks = sound.blocks()
    if wanted != sound.channels:
        if wanted != 1:
            raise InputError(f"{path}: it has {sound.channels} channels, expected {wanted}")
        logger.warning("%s: its %d channels are averaged into one", path, sound.channels)
        blocks = (block.mean(axis=1, keepdims=True) for block in blocks)
    return np.concatenate([_scaled(block, spec, ends, raw) for block in blocks])


def _scaled(
    samples: np.ndarray, spec: TensorSpec, ends: tuple[float, ...], raw: bool
) -> np.ndarray:
    real_type = np.float64 if spec.type == "float64" else np.float32
    if ends:
        samples = (ends[0] + ends[1]) / 2 + samples * (ends[1] - ends[0]) / 2
        is_plain_integer = spec.dtype.kind in "iu" and not spec.quantization
        return np.rint(samples).astype(np.int64) if is_plain_integer else samples.astype(real_type)
    if spec.type == "int16" and (raw or not spec.quantization):
        return np.clip(np.rint(samples * 32768), -32768, 32767).astype(np.int16)
    if spec.dtype.kind != "f" and not _is_for_unit_range(spec):
        raise InputError(
            f"the model does not say how sound maps to its {spec.type} input {spec.name!r}: "
            "give the real values of full scale with --range LO,HI (often -1,1 or -32768,32768)"
        )
    return samples.astype(real_type)


def _channels(count: int, spec: TensorSpec) -> int:
    if len(spec.shape) < 2:
        return 1
    return 2 if spec.shape[-1] == 2 else count if count in spec.shape else 1


def _is_for_unit_range(spec: TensorSpec) -> bool:
    """An input that was calibrated on 16-bit numbers would turn -1..1 into silence."""
    if spec.quantization is None:
        return False
    return spec.quantization.scales.max() * 2 ** (8 * spec.dtype.itemsize) <= _WIDEST_PLAIN_RANGE
