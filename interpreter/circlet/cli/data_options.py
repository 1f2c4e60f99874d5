"""Options of the commands that pass over a data set."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from circlet.data.folders import is_list, listed_files
from circlet.data.formats.folders import list_files
from circlet.data.roles import Keys
from circlet.data.shapes import TooLongError
from circlet.data.sources import Source, assign_inputs
from circlet.errors import InputError
from circlet.model import TensorSpec

features_option = click.option(
    "--input", "features", multiple=True, metavar="KEY", help="Array or columns of an input."
)
limit_option = click.option(
    "--samples", "limit", type=click.IntRange(1), metavar="N", help="Run only the first N."
)


def worker_options(command: Callable[..., None]) -> Callable[..., None]:
    jobs = click.option(
        "--jobs", type=click.IntRange(1), default=1, metavar="N", help="Use N processes."
    )
    dask = click.option("--dask", metavar="ADDRESS", help="Use the cluster of this dask scheduler.")
    return jobs(dask(command))


def data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Passes on `keys`, `limit`, `jobs` and `dask`."""

    @features_option
    @click.option("--classes", metavar="KEY", help="Array, column or file of the true classes.")
    @click.option(
        "--expected", multiple=True, metavar="KEY", help="Array, columns or file of an output."
    )
    @limit_option
    @worker_options
    @functools.wraps(command)
    def gather(
        features: tuple[str, ...], classes: str | None, expected: tuple[str, ...], **rest: Any
    ) -> None:
        try:
            command(keys=Keys(features, classes, expected), **rest)
        except TooLongError as error:
            raise InputError(f"{error}; --hop N cuts recordings into windows") from None

    return gather


def data_files(
    others: Iterable[object],
    inputs: Sequence[str | Source],
    specs: Sequence[TensorSpec],
    keys: Keys | None = None,
) -> Iterator[object]:
    """All that a job may read: with a folder's or list's samples, and what NAME=FILE:KEY names."""
    sources = [*others, *inputs, *([keys.classes, *keys.expected] if keys else [])]
    with suppress(InputError):  # a data set, or a mistake that the job will report
        sources += assign_inputs(inputs, specs, seed=0)
    for source in sources:
        yield source
        if isinstance(source, str | Path) and os.path.isdir(source):
            yield from list_files(Path(source))
        elif isinstance(source, str | Path) and source in inputs and is_list(Path(source), specs):
            yield from listed_files(Path(source))
