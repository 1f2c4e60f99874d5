"""A folder with a file for each sample, in a subfolder for each class if there are classes."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from circlet.errors import InputError

_LITTER = {"thumbs.db", "desktop.ini", "__macosx"}
_LABELLED = re.compile(r"([^.]+)\.[^.].*\.\w+")  # as wave.12.csv


def list_files(folder: Path) -> Iterator[Path]:
    """All at or below `folder` in a fixed order, without hidden files and what desktops leave."""
    return (folder / name for name in _walk(folder, frozenset()))


def list_samples(folder: Path, without: Collection[str] = ()) -> tuple[list[str], list[str] | None]:
    """The files' names below `folder`, and the class of each if its subfolder or name tells it."""
    # As paths, they would take many times the memory.
    files = [name for name in _walk(folder, frozenset()) if name not in without]
    if not files:
        raise InputError(f"{folder}: it is a folder with no sample in it")
    loose = [name for name in files if "/" not in name]
    if len(loose) == len(files):
        labels = [match[1] for match in map(_LABELLED.fullmatch, files) if match]
        return files, labels if len(labels) == len(files) else None
    files = [name for name in files if "/" in name]
    suffixes = set(map(_suffix, files))
    # A README or a list beside the classes' folders is no sample.
    strays = [name for name in loose if len(loose) > len(files) or _suffix(name) in suffixes]
    if strays:
        raise InputError(
            f"{folder}: it has subfolders, but {len(strays)} files such as {strays[0]} are in "
            "none; put each sample in its class's folder, or move the subfolders away"
        )
    return files, [name.partition("/")[0] for name in files]


def match_masks(pictures: Sequence[str], folder: Path) -> list[str]:
    """That of cat.jpg is cat.png or cat_mask.png."""
    by_stem = defaultdict(list)
    for name in _walk(folder, frozenset()):
        by_stem[posixpath.splitext(name)[0]].append(name)
    masks = []
    for picture in pictures:
        stem = posixpath.splitext(picture)[0]
        if len(found := by_stem.get(stem) or by_stem.get(f"{stem}_mask", [])) != 1:
            raise InputError(f"{folder}: it has {len(found)} masks for {picture}, expected one")
        masks += found
    return masks


def _suffix(name: str) -> str:
    return posixpath.splitext(name)[1].lower()


def _walk(folder: Path, above: frozenset[str]) -> Iterator[str]:
    """Follows links, since data sets are often made of them."""
    if (real := os.path.realpath(folder)) in above:
        raise InputError(f"{folder}: it is a link to a folder that it lies in")
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise InputError(f"{folder}: cannot list it: {error.strerror}") from None
    for name in names:
        if name.startswith(".") or name.lower() in _LITTER:
            continue
        if os.path.isdir(os.path.join(folder, name)):
            yield from (f"{name}/{inner}" for inner in _walk(folder / name, above | {real}))
        else:
            yield name
