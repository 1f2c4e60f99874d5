"""A picture as a model's input: its layout and its normalisation, neither of them guessed."""

import itertools
import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from circlet.arguments import checked, checked_fields
from circlet.errors import InputError
from circlet.model import TensorSpec
from circlet.model.annotations import Annotation
from circlet.model.checks import located

_PLAIN_RANGES = ((0, 1), (-1, 1), (0, 255), (-128, 127))


@checked_fields
@dataclass(frozen=True)
class Normalization:
    """real = (pixel - mean) / deviation, for pixels from 0 to 255. One value, or one a channel."""

    mean: tuple[float, ...]
    deviation: tuple[float, ...]
    ends: tuple[float, ...] = field(default=(), compare=False)  # if it was given as a range

    def __post_init__(self) -> None:
        if not np.isfinite([*self.mean, *self.deviation]).all() or 0 in self.deviation:
            raise InputError(
                f"the mean is {list(self.mean)} and the deviation {list(self.deviation)}, "
                "expected finite numbers and no deviation of 0"
            )

    @classmethod
    @checked
    def from_range(cls, black: float, white: float) -> "Normalization":
        if black == white or not math.isfinite(white - black):
            raise InputError(f"the range is {black:g},{white:g}, expected two different numbers")
        deviation = 255 / (white - black)
        return cls((-black * deviation,), (deviation,), (black, white))

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        channels = pixels.shape[-1]
        for name, values in (("mean", self.mean), ("deviation", self.deviation)):
            if len(values) not in (1, channels):
                raise InputError(f"the {name} has {len(values)} values for {channels} channels")
        return (pixels - np.array(self.mean)) / np.array(self.deviation)


def stated_normalization(annotation: Annotation, spec: TensorSpec) -> Normalization | None:
    """The metadata's, unless the input takes the pixels' own bytes."""
    takes_bytes = spec.type in ("int8", "uint8") and not spec.quantization
    if not annotation.mean or takes_bytes:
        return None
    with located("the model's metadata"):
        stated = Normalization(annotation.mean, annotation.deviation)
    # Where quantising only undoes the normalisation, doing both would move pixels by a step.
    pairs = itertools.product(stated.mean, stated.deviation)
    ranges = [(-mean / deviation, (255 - mean) / deviation) for mean, deviation in pairs]
    is_undone = has_plain_range(spec) and all(_spans(spec, ends) for ends in ranges)
    return None if is_undone else stated


def read_picture(path: Path, spec: TensorSpec, layout: str | None) -> np.ndarray:
    """Pixels from 0 to 255, in the input's size and layout."""
    from circlet.data.formats.images import read_image

    try:
        is_planar = has_channels_first(spec, layout)
    except InputError:
        read_image(path, 1, 1, 1)  # if it is no picture, that is the better complaint
        raise
    lengths = [None if length < 0 else length for length in spec.shape_signature[-3:]]
    height, width = lengths[1:] if is_planar else lengths[:2]
    pixels = read_image(path, height, width, spec.shape[-3 if is_planar else -1])
    return pixels.transpose(2, 0, 1) if is_planar else pixels


def has_channels_first(spec: TensorSpec, layout: str | None) -> bool:
    from circlet.data.formats.images import MODES

    fitting = []
    if len(spec.shape) == 3 or (len(spec.shape) == 4 and spec.shape[0] == 1):
        channel_counts = {"nhwc": spec.shape_signature[-1], "nchw": spec.shape_signature[-3]}
        fitting = [name for name, count in channel_counts.items() if count in MODES]
    fitting = [name for name in fitting if layout in (None, name)]
    declared = f"input {spec.name!r} has shape {list(spec.shape_signature)}"
    if not fitting:
        wanted = layout.upper() if layout else "NHWC or NCHW"
        raise InputError(f"{declared}, but one picture is {wanted} with 1, 3 or 4 channels")
    if len(fitting) > 1:
        raise InputError(f"{declared}, which may be NHWC or NCHW: choose with --layout")
    return fitting == ["nchw"]


def has_plain_range(spec: TensorSpec) -> bool:
    """Whether black and white are plainly the ends of an 8-bit type."""
    if spec.type not in ("int8", "uint8"):
        return False
    return spec.quantization is None or any(_spans(spec, plain) for plain in _PLAIN_RANGES)


def _spans(spec: TensorSpec, wanted: tuple[float, float]) -> bool:
    if spec.quantization is None or not spec.quantization.is_per_tensor:
        return False
    limits = np.iinfo(spec.dtype)
    ends = spec.quantization.real_values(np.array([limits.min, limits.max], spec.dtype))
    # Zero must be exact, so converters shift -1..1 by half a step, or end it a step short.
    slack = 1.01 * spec.quantization.scale
    return bool(np.abs(ends - wanted).max() <= slack)
