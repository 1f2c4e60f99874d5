"""Pictures as pixel values from 0 to 255."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from circlet.data.formats.access import reading

# Not all that Pillow knows: some of its decoders start other programs.
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
MODES = {1: "L", 3: "RGB", 4: "RGBA"}  # by the number of channels

_MOST_PIXELS = 2**27  # a camera's 108 million pass
_LONGEST_SIDE = 2**16  # as in JPEG and GIF; resizing needs memory for each row and column
_BAND_PIXELS = 2**20
_WHITE_IS_ZERO = 0  # of a TIFF's PhotometricInterpretation
_NO_RANGE = "signed and 32-bit pixels have no fixed range; save the values as .npy"


class _DeepGrey(NamedTuple):
    """The stored values that mean black, white and clear. Pillow would clip them at 255."""

    black: int
    white: int
    clear: int

    def grey(self, band: Image.Image, has_alpha: bool) -> Image.Image:
        stored = np.asarray(band, np.float64)
        grey = abs(stored - self.black) * 255 / abs(self.white - self.black)
        return Image.fromarray(np.float32(np.where((stored != self.clear) | has_alpha, grey, 255)))

    def alpha(self, band: Image.Image) -> Image.Image:
        return Image.fromarray(np.float32(255) * (np.asarray(band) != self.clear))


def read_image(path: Path, height: int | None, width: int | None, channels: int) -> np.ndarray:
    """Upright and resized, as float32 [height, width, channels]. None keeps the picture's size."""
    # Given a path, Pillow maps the file, and so scrambles a TIFF that must be turned.
    with reading(path, "a picture"), path.open("rb") as file, _open(file) as image:
        _check(image)
        _mend_transparency(image)
        deep = _deep_grey(image)
        ImageOps.exif_transpose(image, in_place=True)
        resized = partial(_resized, image, (width or image.width, height or image.height))
        if deep is None:
            pixels = resized(partial(_with_channels, channels=channels))
            return np.atleast_3d(np.asarray(pixels, np.float32))
        grey = np.asarray(resized(partial(deep.grey, has_alpha=channels == 4)))
        alpha = [np.asarray(resized(deep.alpha))] if channels == 4 else []
        return np.dstack([grey] * min(channels, 3) + alpha)


def read_preview(path: Path, longest_side: int) -> Image.Image:
    """In colour, and no larger than that."""
    with reading(path, "a picture"), path.open("rb") as file, _open(file) as image:
        is_turned = image.getexif().get(Tag.Orientation, 1) > 4
        sides = image.size if is_turned and image.format != "TIFF" else image.size[::-1]
    height, width = (max(1, side * min(longest_side, max(sides)) // max(sides)) for side in sides)
    return Image.fromarray(np.uint8(read_image(path, height, width, 3).round()))


def read_mask(path: Path) -> tuple[np.ndarray, bool]:
    """The numbers that the file stores, upright; and whether they are indices of a palette."""
    with reading(path, "a mask"), path.open("rb") as file, _open(file) as image:
        _check(image)
        if image.format in ("JPEG", "MPO"):
            raise ValueError("JPEG blurs the classes' numbers; save masks as PNG")
        if image.mode == "L" and image.format == "PNG" and vars(image)["tile"][0].args != "L":
            raise ValueError("it has under 8 bits of grey; save it with 8, or with a palette")
        ImageOps.exif_transpose(image, in_place=True)
        values = np.asarray(image)
        if image.mode == "RGB" and (values == values[..., :1]).all():
            values = values[..., 0]
        if values.ndim != 2 or values.dtype.kind not in "bu":
            raise ValueError(f"it is {image.mode}; save the classes as grey levels or a palette")
        return values.astype(np.uint16), image.mode == "P"


def _open(file: IO[bytes]) -> Image.Image:
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            return Image.open(file, formats=FORMATS)
    except UnidentifiedImageError:
        raise ValueError(
            f"it is none of {', '.join(FORMATS)}, or a rare kind of one; other inputs are told by "
            "their suffix, such as .npy, .csv, .json, .bin or .wav"
        ) from None


def _check(image: Image.Image) -> None:
    """From the header alone."""
    if image.width * image.height > _MOST_PIXELS or max(image.size) > _LONGEST_SIDE:
        raise ValueError(
            f"it has {image.width} x {image.height} pixels, "
            f"expected at most {_MOST_PIXELS:,} in all and {_LONGEST_SIDE:,} on a side"
        )
    if image.format == "TIFF":
        _check_tiff(_tags(image))
    if _has_further_pictures(image):
        raise ValueError("it has several frames or pages; save the one that you mean")


def _tags(image: Image.Image) -> Any:
    return getattr(image, "tag_v2", {})


def _check_tiff(tags: Any) -> None:
    """Refuses the kinds that Pillow decodes to other values than they hold."""
    if set(tags.get(Tag.SampleFormat, [1])) != {1}:
        raise ValueError(_NO_RANGE)
    is_plain = (
        set(tags.get(Tag.BitsPerSample, [1])) == {8}
        and tags.get(Tag.PhotometricInterpretation, _WHITE_IS_ZERO) != _WHITE_IS_ZERO
    )
    if (
        tags.get(Tag.PlanarConfiguration) == 2
        and tags.get(Tag.Compression, 1) == 1
        and not is_plain
    ):
        raise ValueError("uncompressed planes are read only with 8 bits and black at 0; save a PNG")


def _has_further_pictures(image: Image.Image) -> bool:
    """A camera's previews and depth maps, and a TIFF's smaller copies, do not count."""
    if image.format == "MPO" or not getattr(image, "is_animated", False):
        return False
    image.seek(1)
    is_smaller_copy = _tags(image).get(Tag.NewSubfileType, 0) & 1
    image.seek(0)
    return not is_smaller_copy


def _mend_transparency(image: Any) -> None:
    """Pillow brings a PNG's pixels to 8 bits, but not the value that marks them as clear."""
    if image.format != "PNG" or "transparency" not in image.info:
        return
    stored_as = image.tile[0].args
    if stored_as == "RGB;16B":
        raise ValueError("it marks a 16-bit colour as clear; save it with an alpha channel")
    if most := {"L;2": 3, "L;4": 15}.get(stored_as):
        image.info["transparency"] = (image.info["transparency"] & most) * 255 // most


def _deep_grey(image: Image.Image) -> _DeepGrey | None:
    if not image.mode.startswith("I") and image.mode != "F":
        return None
    # Pillow opens a deep PGM file as 32-bit integers, stretched to 16 bits.
    if not image.mode.startswith("I;16") and (image.format, image.mode) != ("PPM", "I"):
        raise ValueError(_NO_RANGE)
    most = 2 ** _tags(image).get(Tag.BitsPerSample, [16])[0] - 1
    is_inverted = _tags(image).get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO
    black, white = (most, 0) if is_inverted else (0, most)
    return _DeepGrey(black, white, image.info.get("transparency", -1))


def _with_channels(band: Image.Image, channels: int) -> Image.Image:
    band = band.convert("RGBA")
    if channels < 4:
        band = Image.alpha_composite(Image.new("RGBA", band.size, "white"), band)
    return band.convert(MODES[channels])


def _resized(
    image: Image.Image, size: tuple[int, int], convert: Callable[[Image.Image], Image.Image]
) -> Image.Image:
    """Converts and narrows a band of rows at a time, so that a large picture is never copied."""
    rows = max(1, _BAND_PIXELS // image.width)
    if image.height <= rows or image.width <= size[0]:
        return convert(image).resize(size, Image.Resampling.BILINEAR)
    narrow = Image.new(convert(image.crop((0, 0, 1, 1))).mode, (size[0], image.height))
    for top in range(0, image.height, rows):
        band = convert(image.crop((0, top, image.width, min(top + rows, image.height))))
        narrow.paste(band.resize((size[0], band.height), Image.Resampling.BILINEAR), (0, top))
    return narrow.resize(size, Image.Resampling.BILINEAR)
