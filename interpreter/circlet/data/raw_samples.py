"""ONE's data sets: a file of bare bytes for each sample, with its inputs joined in order."""

import math
import os
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path

from circlet.data.formats.access import reading
from circlet.data.formats.columns import iterated_column
from circlet.data.options import InputOptions, check_options_apply
from circlet.data.roles import DataSet
from circlet.data.sources import Prefixed, format_of
from circlet.errors import InputError
from circlet.model import TensorSpec

_PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".tif", ".tiff", ".pgm", ".ppm")


def are_raw(first: Path, inputs: Sequence[TensorSpec]) -> bool:
    """ONE's files have any suffix or none, as pictures may; their size tells them apart."""
    if format_of(first) not in ("bytes", "picture") or first.suffix.lower() in _PICTURES:
        return False
    with reading(first, "a sample"):
        return len(inputs) > 1 or first.stat().st_size == sum(_sizes(inputs))


def open_raw_samples(
    files: Sequence[Path], inputs: Sequence[TensorSpec], options: InputOptions
) -> DataSet:
    check_options_apply([Prefixed(files[0])], inputs, options)
    ends = list(accumulate(_sizes(inputs), initial=0))
    columns = [
        iterated_column("files", len(files), spec.shape, partial(_parts, files, ends, position))
        for position, spec in enumerate(inputs)
    ]
    return DataSet(columns, name_of=lambda index: str(files[index]))


def _parts(files: Sequence[Path], ends: Sequence[int], position: int) -> Iterator[bytes]:
    for path in files:
        with reading(path, "raw bytes"), path.open("rb") as file:
            if (size := os.fstat(file.fileno()).st_size) != ends[-1]:
                raise InputError(
                    f"{path}: it has {size:,} bytes, expected the {ends[-1]:,} of a raw sample"
                )
            file.seek(ends[position])
            part = file.read(ends[position + 1] - ends[position])
        yield part


def _sizes(inputs: Sequence[TensorSpec]) -> list[int]:
    return [math.prod(spec.shape) * spec.dtype.itemsize for spec in inputs]
