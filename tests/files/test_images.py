import numpy as np
import pytest
from PIL import ExifTags, Image

from circlet import InputError
from circlet.files.images import read_image

GREYS = np.array([[0, 51, 102], [153, 204, 255]], np.uint8)


@pytest.fixture
def read(tmp_path):
    def save_and_read(image, channels, suffix="png", **details):
        image.save(tmp_path / f"x.{suffix}", **details)
        return read_image(tmp_path / f"x.{suffix}", None, None, channels).tolist()

    return save_and_read


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGB", "RGBA", "CMYK"])
def test_modes(read, mode, channels):
    image = Image.fromarray(GREYS).convert(mode)
    assert read(image, channels, "tiff") == np.dstack([GREYS] * channels).tolist()


@pytest.mark.parametrize(
    ("suffix", "type"), [("png", "<u2"), ("tiff", "<u2"), ("tiff", ">u2"), ("pgm", "<u2")]
)
def test_sixteen_bits(read, suffix, type):
    image = Image.fromarray((GREYS * np.uint16(257)).astype(type))
    assert read(image, 3, suffix) == np.dstack([GREYS] * 3).tolist()


@pytest.mark.parametrize("suffix", ["png", "tiff", "webp"])
def test_orientation(read, suffix):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # to be shown turned clockwise
    pixels = read(Image.fromarray(GREYS), 1, suffix, exif=exif, lossless=True)
    assert pixels == np.rot90(GREYS, -1)[..., None].tolist()


def test_transparency(read):
    pixels = [[[9, 9, 9, 0], [0, 0, 0, 51], [1, 2, 3, 255]]]
    image = Image.fromarray(np.uint8(pixels))
    assert read(image, 3) == [[[255] * 3, [204] * 3, [1, 2, 3]]]
    assert read(image, 4) == pixels
    palette = Image.fromarray(GREYS[:1]).convert("P")
    assert read(palette, 1, transparency=51) == [[[0], [255], [102]]]


def test_values_without_a_range_are_refused(read):
    with pytest.raises(InputError, match="no fixed range"):
        read(Image.fromarray(np.float32(GREYS)), 1, "tiff")


def test_truncated(tmp_path):
    Image.linear_gradient("L").save(tmp_path / "x.png")
    (tmp_path / "x.png").write_bytes((tmp_path / "x.png").read_bytes()[:200])
    with pytest.raises(InputError, match="truncated"):
        read_image(tmp_path / "x.png", 8, 8, 1)
