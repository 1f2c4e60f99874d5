"""Pictures as pixel values from 0 to 255."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from circlet.files.access import reading

# Not all that Pillow knows: some of its decoders start other programs.
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
MODES = {1: "L", 3: "RGB", 4: "RGBA"}  # by the number of channels


def read_image(path: Path, height: int | None, width: int | None, channels: int) -> np.ndarray:
    """Upright and resized, as float32 [height, width, channels]. None keeps the picture's size."""
    with reading(path, "a picture"):
        image = _open_upright(path)
        size = (width or image.width, height or image.height)
        if image.mode.startswith("I") or image.mode == "F":
            return _deep_grey_pixels(image, size, channels)
        image = image.convert("RGBA")
        if channels < 4:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
        image = image.convert(MODES[channels]).resize(size, Image.Resampling.BILINEAR)
        return np.atleast_3d(np.asarray(image, np.float32))


def _open_upright(path: Path) -> Image.Image:
    try:
        # Given a path, Pillow maps the file, and so scrambles a TIFF that must be turned.
        with path.open("rb") as file, Image.open(file, formats=FORMATS) as image:
            upright = ImageOps.exif_transpose(image)
            # Pillow opens a 16-bit PGM file as 32-bit integers.
            return (
                upright.convert("I;16") if (image.format, image.mode) == ("PPM", "I") else upright
            )
    except UnidentifiedImageError:
        raise ValueError(
            f"it is none of {', '.join(FORMATS)}; other inputs are told by their suffix, "
            "such as .npy, .csv, .json, .bin or .wav"
        ) from None


def _deep_grey_pixels(image: Image.Image, size: tuple[int, int], channels: int) -> np.ndarray:
    """Pillow's own conversion would clip 16-bit values at 255."""
    if not image.mode.startswith("I;16"):
        raise ValueError("signed and 32-bit pixels have no fixed range; save the values as .npy")
    stored = np.asarray(image)
    is_clear = stored == image.info.get("transparency", -1)
    grey = np.where(is_clear & (channels < 4), 255, stored / 257)
    planes = [grey, grey, grey, 255 * ~is_clear][:channels]
    images = [Image.fromarray(plane.astype(np.float32)) for plane in planes]
    return np.dstack(
        [np.asarray(plane.resize(size, Image.Resampling.BILINEAR)) for plane in images]
    )
