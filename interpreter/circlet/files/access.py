"""Reading with errors that name the file, and writing that loses nothing."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from circlet.errors import CircletError, InputError


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Wraps a library's decoder, which may raise nearly anything on a damaged file."""
    try:
        yield
    except CircletError:
        raise
    except Exception as error:
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise InputError(f"{path}: cannot read it as {kind}: {reason}") from None


def read_text(path: Path) -> str:
    with reading(path, "UTF-8 text"):
        text = path.read_text("utf-8-sig")
    if "\0" in text:
        raise InputError(f"{path}: cannot read it as UTF-8 text: it has zero bytes, as UTF-16 does")
    return text


def check_destination(path: Path, sources: Iterable[Path]) -> None:
    """Refuses a destination that is one of `sources` under any name, or is no ordinary file."""
    if not os.path.exists(path):
        return
    if not path.is_file():
        raise InputError(f"{path}: cannot write there: it is not an ordinary file")
    for source in sources:
        if os.path.exists(source) and path.samefile(source):
            raise InputError(f"{path}: writing there would replace the input {source}")


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".circlet-{secrets.token_hex(8)}"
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
        raise InputError(f"{path}: cannot write there: {error.strerror}") from None
