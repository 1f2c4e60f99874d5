"""Draws what a model found on its picture."""

import colorsys
from os import PathLike
from pathlib import Path

import numpy as np

from circlet.arguments import checked
from circlet.data.formats.access import check_destination, whole_file
from circlet.data.formats.printable import printable
from circlet.data.pixels import Normalization
from circlet.workbench.vision import Scene

__all__ = ["Normalization", "draw_scene"]  # released examples import the first from here

_LONGEST_SIDE = 4096  # a larger picture is drawn smaller


@checked
def draw_scene(path: str | PathLike, picture: str | PathLike, scene: Scene) -> None:
    """Writes a PNG file. In a mask, class 0 counts as the background and keeps its colours."""
    from PIL import Image, ImageDraw, ImageFont

    from circlet.data.formats.images import read_preview

    check_destination(Path(path), [picture], [".png"])
    image = read_preview(Path(picture), _LONGEST_SIDE)
    if scene.mask is not None:
        numbers, places = np.unique(scene.mask, return_inverse=True)
        tints = np.array([(*_colour(k), 128 * (k != 0)) for k in numbers.tolist()], np.uint8)
        layer = Image.fromarray(tints[places]).resize(image.size, Image.Resampling.NEAREST)
        image.paste(layer, mask=layer)
    pen, line = ImageDraw.Draw(image), max(1, max(image.size) // 250)
    font = ImageFont.load_default(max(10, 6 * line))

    def write(text: str, x: float, y: float, number: int) -> None:
        pen.rectangle(pen.textbbox((x, y), printable(text), font), _colour(number))
        pen.text((x, y), printable(text), "black", font)

    for box in reversed(scene.detections or []):  # the best on top
        edges = np.array([(box.left, box.right), (box.top, box.bottom)])
        if np.isnan(edges).any():  # it is listed, but has no place
            continue
        xs, ys = np.sort(edges.clip(0, 1))
        (left, right), (top, bottom) = xs * (image.width - 1), ys * (image.height - 1)
        pen.rectangle((left, top, right, bottom), outline=_colour(box.number), width=line)
        write(f"{box.label}: {box.score:.2f}", left + line, top, box.number)
    for point in scene.keypoints or []:
        pen.circle((point.x * image.width, point.y * image.height), 3 * line, _colour(point.number))
    for row, share in enumerate(each for each in scene.shares or [] if each.number):
        write(f"{share.label}: {share.share:.0%}", line, row * max(12, 8 * line), share.number)
    with whole_file(Path(path)) as file:
        image.save(file, "PNG")


def _colour(number: int) -> tuple[int, ...]:
    """Steps of the golden ratio keep neighbouring classes apart."""
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(number * 0.618 % 1, 0.7, 1))
