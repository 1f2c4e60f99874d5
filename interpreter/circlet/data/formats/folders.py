"""A folder with a file for each sample, in a subfolder for each class if there are classes."""

import os
from pathlib import Path

from circlet.errors import InputError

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
    files = [path for path in files if path.parent != folder]
    suffixes = {path.suffix.lower() for path in files}
    # A README or a list beside the classes' folders is no sample.
    strays = [path for path in loose if len(loose) > len(files) or path.suffix.lower() in suffixes]
    if strays:
        raise InputError(
            f"{folder}: it has subfolders, but {len(strays)} files such as {strays[0].name} are in "
            "none; put each sample in its class's folder, or move the subfolders away"
        )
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
