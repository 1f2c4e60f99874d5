"""Object code on disk, private to the user. Any trouble with it only costs a compilation."""

import contextlib
import functools
import hashlib
import os
import sys
import tempfile
from pathlib import Path

import llvmlite
import llvmlite.binding as llvm

from circlet.native.backends import instruction_set
from circlet.native.routine import Routine

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def cache_directory() -> Path:
    if chosen := os.environ.get("CIRCLET_CACHE_DIR"):
        return Path(chosen)
    usual = {"darwin": "~/Library/Caches", "win32": "~/AppData/Local"}.get(sys.platform, "~/.cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser(usual), "circlet")


def key_of(routine: Routine) -> str:
    """Differs with the routine, its source, the compiler's version and the CPU."""
    identity = f"{_environment()} {type(routine).__module__} {routine!r}"
    return f"{type(routine).__name__}_{hashlib.sha256(identity.encode()).hexdigest()[:32]}"


@functools.cache
def _environment() -> str:
    source = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        source.update(path.read_bytes())
    # Each release of numba has a release of llvmlite to itself, and importing numba is slow.
    compiler = llvmlite.__version__, llvm.llvm_version_info
    cpu = llvm.get_process_triple(), llvm.get_host_cpu_name(), instruction_set()
    return f"{source.hexdigest()} {compiler} {cpu}"


def read(key: str) -> bytes | None:
    """The entry, unless it is missing, damaged, or could have been written by somebody else."""
    try:
        with open(cache_directory() / f"{key}.bin", "rb") as file:
            if not _is_private(os.fstat(file.fileno())):
                return None
            checksum, code = file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    return code if checksum == _checksum(key, code) else None


def write(key: str, code: bytes) -> None:
    with contextlib.suppress(OSError):
        directory = cache_directory()
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=directory)
        try:
            with open(descriptor, "wb") as file:
                file.write(_checksum(key, code) + code)
            os.replace(draft, directory / f"{key}.bin")
        finally:
            Path(draft).unlink(missing_ok=True)


def _checksum(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def _is_private(status: os.stat_result) -> bool:
    if sys.platform == "win32":  # the profile's access list guards the folder
        return True
    return status.st_uid == os.getuid() and not status.st_mode & 0o022
