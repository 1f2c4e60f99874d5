"""ONE's nnpackage: a folder or zip archive whose metadata/MANIFEST names the model."""

import json
import os
import posixpath
import re
import zipfile
from pathlib import Path

from circlet.errors import ModelError, UnsupportedError
from circlet.model.archives import opened_zip, read_member
from circlet.settings import Limits

MANIFEST = "metadata/MANIFEST"
# People zip either the package's files or its folder.
_ZIPPED_MANIFEST = re.compile(f"([^/]+/)?{MANIFEST}")


def model_in_folder(folder: str | os.PathLike, limits: Limits) -> bytes:
    root = Path(os.path.realpath(folder))
    if not os.path.lexists(root / MANIFEST):
        raise ModelError(f"cannot read the model: it is a folder without an nnpackage's {MANIFEST}")
    name = _model_name(_read_inside(root, MANIFEST, limits.text_bytes))
    return _read_inside(root, name, None)


def model_in_zip(content: bytes, limits: Limits) -> bytes:
    with opened_zip(content, "the zip archive") as archive:
        root = _root(archive)
        name = _model_name(read_member(archive, root + MANIFEST, limits, "text_bytes"))
        return read_member(archive, root + name, limits, "archive_bytes")


def file_in_zip(content: bytes, name: str, limits: Limits) -> bytes:
    """`name` is its place in the package."""
    with opened_zip(content, "the zip archive") as archive:
        return read_member(archive, _root(archive) + name, limits, "archive_bytes")


def _root(archive: zipfile.ZipFile) -> str:
    manifests = list(filter(_ZIPPED_MANIFEST.fullmatch, archive.namelist()))
    if len(manifests) != 1:
        raise ModelError(
            f"not a Circle or TFLite model: the file is a zip archive with {len(manifests)} "
            f"files called {MANIFEST}, where an nnpackage has one"
        )
    return manifests[0].removesuffix(MANIFEST)


def _read_inside(root: Path, name: str, limit: int | None) -> bytes:
    try:
        path = Path(os.path.realpath(root / name))
        if not path.is_relative_to(root):
            raise ModelError(f"{name!r} leads out of the package")
        if not path.is_file():
            raise ModelError(f"the package has no file {name!r}")
        with path.open("rb") as file:
            return file.read(limit)
    except (OSError, ValueError, MemoryError) as error:
        raise ModelError(f"cannot read {name!r}: {str(error) or 'out of memory'}") from None


def _model_name(content: bytes) -> str:
    try:
        manifest = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ModelError(f"cannot read {MANIFEST} as JSON: {error}") from None
    match manifest:
        case {"models": [str(name)]}:
            _check_wiring(manifest)
            return posixpath.normpath(name)
        case {"models": [_, _, *_] as names}:
            raise UnsupportedError(
                f"the package has {len(names)} models, expected one; open one of them by itself"
            )
    raise ModelError(f'{MANIFEST} names no model, expected "models": ["FILE"]')


def _check_wiring(manifest: dict[str, object]) -> None:
    """To ignore another order would silently swap tensors."""
    for key in ("pkg-inputs", "pkg-outputs"):
        places = manifest.get(key, [])
        if not isinstance(places, list) or places != [f"0:0:{k}" for k in range(len(places))]:
            raise UnsupportedError(f"{key} is {places!r}, expected the model's own order")
