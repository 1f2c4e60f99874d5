"""Options of the commands that pass over a data set."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import click

from circlet.data.formats.folders import list_files
from circlet.workbench.quality.roles import Keys


def data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Passes on `keys`, `limit`, `jobs` and `dask`."""

    @click.option(
        "--input", "features", multiple=True, metavar="KEY", help="Array or columns of an input."
    )
    @click.option("--classes", metavar="KEY", help="Array, column or file of the true classes.")
    @click.option(
        "--expected", multiple=True, metavar="KEY", help="Array, columns or file of an output."
    )
    @click.option(
        "--samples", "limit", type=click.IntRange(1), metavar="N", help="Run only the first N."
    )
    @click.option("--jobs", type=click.IntRange(1), default=1, metavar="N", help="Use N processes.")
    @click.option("--dask", metavar="ADDRESS", help="Use the cluster of this dask scheduler.")
    @functools.wraps(command)
    def gather(
        features: tuple[str, ...], classes: str | None, expected: tuple[str, ...], **rest: Any
    ) -> None:
        command(keys=Keys(features, classes, expected), **rest)

    return gather


def data_files(sources: Iterable[object], keys: Keys) -> Iterator[object]:
    """All that a pass may read, with the samples in a folder."""
    for source in (*sources, keys.classes, *keys.expected):
        yield source
        if isinstance(source, str | Path) and os.path.isdir(source):
            yield from list_files(Path(source))
