import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image

from circlet import InputError
from circlet.data.formats.images import read_image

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


def save_tiff(path, data, bits, photometric=1, further=()):
    """One row of two pixels."""
    tags = {256: 2, 257: 1, 258: bits, 259: 1, 262: photometric, 273: 8, 279: len(data)}
    tags = sorted((tags | dict(further)).items())
    directory = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags)
    head = struct.pack("<4sI8sH", b"II*\0", 16, data, len(tags))
    path.write_bytes(head + directory + bytes(4))
    return path


@pytest.mark.parametrize(
    ("data", "bits", "photometric", "expected"),
    [
        (b"\x33\x3f\xff", 12, 1, [51, 255]),
        (b"\0\0\xcc\xcc", 16, 0, [255, 51]),
        (b"\0\xcc", 8, 0, [255, 51]),
        (b"\x0c", 4, 0, [255, 51]),
        (b"\x3f", 4, 1, [51, 255]),
    ],
)
def test_depths_and_polarities_of_tiff(tmp_path, data, bits, photometric, expected):
    path = save_tiff(tmp_path / "x.tif", data, bits, photometric)
    assert read_image(path, None, None, 1).ravel().tolist() == expected


@pytest.mark.parametrize(
    ("bits", "photometric", "further", "message"),
    [
        (8, 1, {ExifTags.Base.SampleFormat: 2}, "signed"),
        (8, 0, {ExifTags.Base.PlanarConfiguration: 2}, "planes"),
        (16, 2, {ExifTags.Base.PlanarConfiguration: 2, ExifTags.Base.SamplesPerPixel: 3}, "planes"),
    ],
)
def test_tiffs_that_pillow_would_misread(tmp_path, bits, photometric, further, message):
    with pytest.raises(InputError, match=message):
        read_image(save_tiff(tmp_path / "x.tif", bytes(8), bits, photometric, further), 1, 1, 1)


@pytest.mark.parametrize("most", [15, 1020, 4095])
def test_depths_of_pgm(tmp_path, most):
    (tmp_path / "x.pgm").write_text(f"P2 2 1 {most} {most // 5} {most} ")
    assert read_image(tmp_path / "x.pgm", None, None, 1).ravel().tolist() == [51, 255]


def save_png(path, size, bits, colour, row=b"", clear=None):
    chunks = [b"IHDR" + struct.pack(">IIBB3x", *size, bits, colour)]
    chunks += [b"tRNS" + clear] if clear else []
    chunks += [b"IDAT" + zlib.compress(b"\0" + row), b"IEND"]
    framed = (struct.pack(f">I{len(c)}sI", len(c) - 4, c, zlib.crc32(c)) for c in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    return path


@pytest.mark.parametrize(("bits", "row"), [(2, b"\x60"), (4, b"\x1a"), (16, b"\0\1\xaa\xaa")])
def test_a_clear_grey_at_any_depth(tmp_path, bits, row):
    path = save_png(tmp_path / "x.png", (2, 1), bits, 0, row, clear=b"\0\1")
    assert read_image(path, None, None, 1).ravel().tolist() == [255, 170]
    assert read_image(path, None, None, 4)[0, :, 3].tolist() == [0, 255]


def test_a_clear_colour_of_sixteen_bits_is_refused(tmp_path):
    with pytest.raises(InputError, match="16-bit colour as clear"):
        read_image(save_png(tmp_path / "x.png", (1, 1), 16, 2, bytes(6), b"\1\2" * 3), 1, 1, 3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [(13000, 13000), (1, 10**8)])
def test_a_huge_picture_is_refused_by_its_header(tmp_path, size):
    with pytest.raises(InputError, match=f"it has {size[0]} x {size[1]} pixels"):
        read_image(save_png(tmp_path / "x.png", size, 1, 0), 8, 8, 1)


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_bands_give_what_one_resizing_gives(tmp_path, monkeypatch, mode):
    monkeypatch.setattr("circlet.data.formats.images._BAND_PIXELS", 200)
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (31, 47, 3), np.uint8))
    (image := image.convert(mode)).save(tmp_path / "x.png")
    expected = np.atleast_3d(image.resize((9, 7), Image.Resampling.BILINEAR))
    np.testing.assert_array_equal(read_image(tmp_path / "x.png", 7, 9, len(mode)), expected)


@pytest.mark.parametrize("suffix", ["gif", "tiff", "png"])
def test_one_of_several_frames_is_not_picked(read, suffix):
    others = [Image.fromarray(255 - GREYS)]
    with pytest.raises(InputError, match="several frames or pages"):
        read(Image.fromarray(GREYS), 1, suffix, save_all=True, append_images=others)


def test_previews_are_no_frames(tmp_path):
    for suffix in ("mpo", "tiff"):
        preview = Image.new("L", (1, 1))
        preview.encoderinfo = {"tiffinfo": {ExifTags.Base.NewSubfileType: 1}}
        path = tmp_path / f"x.{suffix}"
        Image.new("L", (2, 1), 51).save(path, save_all=True, append_images=[preview])
        assert read_image(path, None, None, 1).tolist() == [[[51], [51]]]


def test_truncated(tmp_path):
    Image.linear_gradient("L").save(tmp_path / "x.png")
    (tmp_path / "x.png").write_bytes((tmp_path / "x.png").read_bytes()[:200])
    with pytest.raises(InputError, match="truncated"):
        read_image(tmp_path / "x.png", 8, 8, 1)
