"""Reading with errors that name the file, and writing that loses nothing."""

import os
import re
import secrets
import shutil
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from circlet.errors import CircletError, InputError
from circlet.model.package import MANIFEST

TEXT = "UTF-8 text"
_DRAFT = re.compile(r"\.circlet-[0-9a-f]{16}")


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Wraps a library's decoder, which may raise nearly anything on a damaged file."""
    try:
        yield
    except CircletError:
        raise
    except Exception as error:
        if os.path.isdir(path):
            raise InputError(f"{path}: it is a folder, expected a file") from None
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            raise InputError(f"{path}: there is no such file") from None
        if isinstance(error, UnicodeDecodeError) and kind == TEXT:
            remedy = 'save it in that encoding, which Excel calls "CSV UTF-8"'
            raise InputError(f"{path}: cannot read it as {kind}: {remedy}") from None
        attempt = "open it" if isinstance(error, PermissionError) else f"read it as {kind}"
        raise InputError(f"{path}: cannot {attempt}: {_reason(error)}") from None


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


def read_text(path: Path) -> str:
    with reading(path, TEXT):
        text = path.read_text("utf-8-sig")
    if "\0" in text:
        raise InputError(f"{path}: cannot read it as UTF-8 text: it has zero bytes, as UTF-16 does")
    return text


def check_destination(path: Path, sources: Iterable[object], suffixes: Sequence[str] = ()) -> None:
    """Before the work, so that none is done in vain.

    Where the name after an option was forgotten, the next argument takes its place. The suffix
    keeps that file from being replaced.
    """
    target = Path(os.path.realpath(path))
    if os.path.exists(path):
        _check_replaceable(path, sources)
    if suffixes and path.suffix.lower() not in suffixes:
        endings = " or ".join(suffixes)
        raise InputError(f"{path}: cannot write there: expected a name that ends in {endings}")
    if not os.path.isdir(target.parent):
        raise InputError(f"{path}: cannot write there: there is no folder {target.parent}")
    if not all(os.access(each, os.W_OK) for each in (target, target.parent) if each.exists()):
        raise InputError(f"{path}: cannot write there: it or its folder is read-only")


def _check_replaceable(path: Path, sources: Iterable[object]) -> None:
    """Refuses one of `sources` under any name."""
    if not path.is_file():
        raise InputError(f"{path}: cannot write there: it is not an ordinary file")
    for source in (Path(item) for item in sources if isinstance(item, str | os.PathLike)):
        is_package = os.path.exists(source / MANIFEST)
        if is_package and path.resolve().is_relative_to(source.resolve()):
            raise InputError(f"{path}: writing there would replace a file of the package {source}")
        if os.path.exists(source) and path.samefile(source):
            raise InputError(f"{path}: writing there would replace the input {source}")


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete."""
    target = Path(os.path.realpath(path))
    draft = target.parent / _draft_name(target)
    try:
        # Not mkstemp: the result should have the permissions that the user's umask gives.
        file = draft.open("xb")
        try:
            with file:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write there: {_reason(error)}") from None


def check_new_folder(path: Path) -> None:
    """Older files would be lost, or be taken for part of the result."""
    if os.path.lexists(path) and not (path.is_dir() and all(map(is_draft, path.iterdir()))):
        raise InputError(f"{path}: cannot write there: expected a new or empty folder")


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """A folder whose files appear at `path`, which must be new or empty, once all are complete."""
    check_new_folder(path)
    # One that exists is filled, not replaced: a shell may be in it.
    exists = path.exists()
    draft = (path if exists else path.parent) / _draft_name(path)
    try:
        _remove_older_drafts(draft)
        draft.mkdir(parents=True)
        yield draft
        if exists:
            for entry in list(draft.iterdir()):
                entry.rename(path / entry.name)
        else:
            draft.rename(path)
    except OSError as error:
        raise InputError(f"{path}: cannot write there: {_reason(error)}") from None
    except InputError as error:  # the draft's name would mean nothing to the user
        raise InputError(str(error).replace(str(draft), str(path))) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def is_draft(path: Path) -> bool:
    """Whether it is an unfinished result, which a killed process may have left."""
    return _DRAFT.fullmatch(path.name) is not None


def _draft_name(target: Path) -> str:
    """The first eight digits tell the target, and the last eight the attempt."""
    checksum = zlib.crc32(os.fsencode(os.path.basename(os.path.realpath(target))))
    return f".circlet-{checksum:08x}{secrets.token_hex(4)}"


def _remove_older_drafts(draft: Path) -> None:
    for older in list(filter(is_draft, draft.parent.glob(f"{draft.name[:-8]}*"))):
        # Moved first, so that a writer that still lives fails, and cannot finish with a part.
        with suppress(OSError):
            if older.is_dir() and not older.is_symlink():
                shutil.rmtree(older.rename(draft))
