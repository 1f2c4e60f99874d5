"""Zip archives that hold a model, or that a model holds. Members are only read into memory."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from circlet.errors import CircletError, ModelError
from circlet.settings import Limits


@contextmanager
def opened_zip(content: bytes, what: str) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            yield archive
    except CircletError:
        raise
    except Exception as error:  # a damaged archive fails in many ways
        raise ModelError(f"cannot read {what}: {str(error) or type(error).__name__}") from None


def read_member(archive: zipfile.ZipFile, name: str, limits: Limits, limit: str) -> bytes:
    """`limit` names one of the limits."""
    if name not in archive.namelist():
        raise ModelError(f"the archive has no file {name!r}")
    entry = archive.getinfo(name)
    if entry.file_size > getattr(limits, limit):
        raise limits.refusal(limit, f"{name!r} unpacks to {entry.file_size:,} bytes")
    # Only for these does zipfile stop unpacking at the size that it is asked for.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ModelError(f"{name!r} has zip method {entry.compress_type}, expected 0 or 8, deflate")
    with archive.open(entry) as member:
        return member.read(entry.file_size + 1)
