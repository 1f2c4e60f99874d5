"""Where the changed copy of a model goes."""

import os
from collections.abc import Iterable
from pathlib import Path

from circlet.data.formats.access import check_destination, whole_file
from circlet.model import Model


def check_model_destination(
    path: str | os.PathLike[str], model: Model, sources: Iterable[object]
) -> None:
    check_destination(Path(path), sources, [f".{model.format}"])


def save_model(path: str | os.PathLike[str], content: bytes) -> None:
    with whole_file(Path(path)) as file:
        file.write(content)
