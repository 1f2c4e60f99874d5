"""Object code on disk, private to the user. Any trouble with it only costs a compilation.

Each version of the source, compiler and CPU has a folder of its own.
"""

import contextlib
import functools
import hashlib
import os
import shutil
import stat
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from circlet import native
from circlet.native.codegen.backends import instruction_set
from circlet.native.forking import unforked
from circlet.native.routine import Routine, ScalarRoutine

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_NAME_DIGITS = 32
_KEPT_SECONDS = 30 * 24 * 3600  # since a folder's last use
_IMPORTED = time.time()


def cache_directory() -> Path | None:
    """None if it would lie in a home that the user does not have."""
    usual = {"darwin": "~/Library/Caches", "win32": "~/AppData/Local"}.get(sys.platform, "~/.cache")
    base = os.environ.get("XDG_CACHE_HOME", "")  # by its specification, void unless absolute
    default = Path(base if os.path.isabs(base) else usual, "circlet")
    try:
        return Path(os.environ.get("CIRCLET_CACHE_DIR") or default).expanduser()
    except RuntimeError:
        return None


def key_of(routine: Routine) -> str:
    """Differs with the routine, its source, the compiler's version and settings, and the CPU."""
    identity = f"{_environment()} {type(routine).__module__} {routine!r}"
    if isinstance(routine, ScalarRoutine):  # code made under NUMBA_OPT=0 must not outlive it
        identity += str(sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_")))
    return f"{type(routine).__name__}_{_digest(identity)}"


def read(key: str) -> bytes | None:
    """The entry, unless it is missing, damaged, or could have been written by somebody else."""
    try:
        if (folder := _folder()) is None or not _is_private(folder.lstat()):
            return None
        with open(folder / f"{key}.bin", "rb") as file:
            if not _is_private(os.fstat(file.fileno())):
                return None
            checksum, code = file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    return code if checksum == _checksum(key, code) else None


def write(key: str, code: bytes) -> None:
    with contextlib.suppress(OSError):
        if (folder := _folder()) is None or _has_source_changed():
            return
        if not folder.exists():
            folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            _prune(folder.parent)
            folder.mkdir(mode=0o700, exist_ok=True)
        if _is_private(folder.lstat()):
            _write_atomically(folder / f"{key}.bin", _checksum(key, code) + code)


def _write_atomically(path: Path, content: bytes) -> None:
    descriptor, draft = tempfile.mkstemp(dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


@functools.cache
def _folder() -> Path | None:
    if (directory := cache_directory()) is None:
        return None
    user = 0 if sys.platform == "win32" else os.geteuid()
    folder = directory.absolute() / f"code-{_digest(f'{_environment()} {user}')}"
    with contextlib.suppress(OSError):
        if _is_private(folder.lstat()):
            os.utime(folder)  # keeps it from being pruned
    return None if _has_source_changed() else folder


def _prune(directory: Path) -> None:
    """Safe beside other processes: an entry is read whole, and a missing one is compiled."""
    for folder in directory.glob("code-" + "[0-9a-f]" * _NAME_DIGITS):
        with contextlib.suppress(OSError):
            status = folder.lstat()
            if _is_private(status) and status.st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(folder)


@functools.cache
def _environment() -> str:
    source = hashlib.sha256(b"".join([path.read_bytes() for path in _sources()] or _bytecode()))
    # Each release of numba has a release of llvmlite to itself, and importing numba is slow.
    compiler = llvmlite.__version__, llvm.llvm_version_info
    with unforked:
        cpu = llvm.get_process_triple(), llvm.get_host_cpu_name(), instruction_set()
    return f"{source.hexdigest()} {compiler} {cpu}"


@functools.cache
def _sources() -> list[Path]:
    return sorted(Path(__file__).parents[1].rglob("*.py"))


def _bytecode() -> list[bytes]:
    """Of an application without .py files: zipped, frozen, or stripped of them."""
    import importlib.util
    import marshal
    import pkgutil

    modules = pkgutil.walk_packages(native.__path__, f"{native.__name__}.")
    specs: dict[str, Any] = {each.name: importlib.util.find_spec(each.name) for each in modules}
    # Version 2 does not depend on reference counts.
    return [marshal.dumps(specs[name].loader.get_code(name), 2) for name in sorted(specs)]


def _has_source_changed() -> bool:
    """After an upgrade under a running process, the files no longer describe its routines."""
    return any(_IMPORTED < path.stat().st_mtime <= time.time() for path in _sources())


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:_NAME_DIGITS]


def _checksum(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def _is_private(status: os.stat_result) -> bool:
    if sys.platform == "win32":  # the profile's access list guards the folder
        return True
    is_link = stat.S_ISLNK(status.st_mode)
    return status.st_uid == os.geteuid() and not status.st_mode & 0o022 and not is_link
