"""A folder with a file for each sample, in a subfolder for each class if there are classes."""

import logging
import os
from pathlib import Path

from circlet.errors import InputError

logger = logging.getLogger("circlet.data")

_LITTER = {"thumbs.db", "desktop.ini", "__macosx"}


def list_files(folder: Path) -> list[Path]:
    """All at or below `folder` in a fixed order, without hidden files and what desktops leave."""
    return _walk(folder, frozenset())


def list_samples(folder: Path) -> tuple[list[Path], list[str] | None]:
    """The files, and the subfolder of each if there are subfolders."""
    files = list_files(folder)
    if not files:
        raise InputError(f"{folder}: there is no sample in it")
    loose = [path for path in files if path.parent == folder]
    if len(loose) == len(files):
        return files, None
    if loose:
        logger.warning(
            "%s: files in no class's folder are left out: %d, such as %s",
            *(folder, len(loose), loose[0].name),
        )
    files = [path for path in files if path.parent != folder]
    return files, [path.parts[len(folder.parts)] for path in files]


def _walk(folder: Path, above: frozenset[str]) -> list[Path]:
    """Follows links, since data sets are often made of them."""
    if (real := os.path.realpath(folder)) in above:
        raise InputError(f"{folder}: it is a link to a folder that it lies in")
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise InputError(f"{folder}: cannot list it: {error.strerror}") from None
    files = []
    for name in names:
        if not name.startswith(".") and name.lower() not in _LITTER:
            path = folder / name
            files += _walk(path, above | {real}) if path.is_dir() else [path]
    return files
