"""The compile cache, as separate processes meet it."""

import os
import shutil
import subprocess
import sys
import time

import pytest

from locations import ROOT

SCRIPT = """
import logging, sys
import numpy as np
from circlet.budget import Budget
from tapes import run_calls
from circlet.native.routines.elementwise import map_call
from circlet.native.routines.float_functions import FloatFunction
from circlet.native.routines.strided_copy import copy_call

logging.basicConfig(level=logging.INFO, stream=sys.stdout, format="%(message)s")
values, results = np.arange(3, dtype=np.float32), np.zeros(3, np.float32)
calls = [map_call(FloatFunction("square"), results, [values], np.float32([0, 9]))]
if "copy" in sys.argv:
    calls.append(copy_call(Budget(), values, results[::-1]))
run_calls(*calls)
print(values.tolist(), results.tolist(), "numba" in sys.modules)
"""
SQUARES = "[0.0, 1.0, 2.0] [0.0, 1.0, 4.0] False"
COLD, WARM = (["Map", "Walk"], SQUARES), ([], SQUARES)
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX's users and permission bits")


def start(cache, *arguments, prelude="", cwd=None, **variables):
    """A variable that is None is removed."""
    chosen = {"CIRCLET_CACHE_DIR": cache, "PYTHONPATH": os.pathsep.join(sys.path)} | variables
    environment = {k: str(v) for k, v in (os.environ | chosen).items() if v is not None}
    command = [sys.executable, "-c", prelude + SCRIPT, *arguments]
    return subprocess.Popen(command, env=environment, cwd=cwd, stdout=subprocess.PIPE, text=True)


def finish(process):
    """What was compiled, and the results."""
    *messages, results = process.communicate(timeout=120)[0].splitlines()
    assert process.returncode == 0
    return sorted(message.removeprefix("compiling ") for message in messages), results


def test_a_warm_cache_needs_neither_compiling_nor_numba(tmp_path):
    results = "[4.0, 1.0, 0.0] [0.0, 1.0, 4.0]"
    assert finish(start(tmp_path, "copy")) == (["Map", "StridedCopy", "Walk"], f"{results} True")
    assert finish(start(tmp_path, "copy")) == ([], f"{results} False")


@posix
def test_entries_are_private_and_bad_ones_are_rebuilt(tmp_path):
    cache = tmp_path / "cache"
    finish(start(cache))
    [entry], [other] = cache.glob("*/Map*"), cache.glob("*/Walk*")
    assert (cache.stat().st_mode & 0o077, entry.stat().st_mode & 0o077) == (0, 0)
    whole = entry.read_bytes()
    flipped = whole[:200] + bytes([whole[200] ^ 1]) + whole[201:]
    for content in (whole[: len(whole) // 2], flipped, other.read_bytes()):
        entry.write_bytes(content)
        assert finish(start(cache)) == (["Map"], SQUARES)
    entry.chmod(0o666)
    assert finish(start(cache)) == (["Map"], SQUARES)


def test_an_entry_for_another_instruction_set_is_not_used(tmp_path):
    from circlet.native.codegen.backends import available_instruction_sets

    names = dict.fromkeys(isa.name for isa in available_instruction_sets())
    for name in names:
        assert finish(start(tmp_path, CIRCLET_ISA=name)) == COLD


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    assert finish(start(tmp_path / "file" / "cache")) == COLD


def test_eight_processes_can_start_on_an_empty_cache(tmp_path):
    processes = [start(tmp_path) for _ in range(8)]
    assert [finish(process)[1] for process in processes] == [SQUARES] * 8
    assert finish(start(tmp_path)) == WARM
    assert len(list(tmp_path.glob("*/*"))) == 2


def test_an_entry_from_another_cpu_is_not_used_even_under_our_name(tmp_path):
    prelude = "import llvmlite.binding as llvm; llvm.get_host_cpu_name = lambda: 'other'"
    assert finish(start(tmp_path, prelude=prelude)) == COLD
    [foreign] = tmp_path.glob("*/Map*")
    assert finish(start(tmp_path)) == COLD
    [own] = set(tmp_path.glob("*/Map*")) - {foreign}
    shutil.copy(foreign, own)
    assert finish(start(tmp_path)) == (["Map"], SQUARES)


@pytest.mark.skipif(sys.platform != "linux", reason="expects Linux's place for caches")
def test_the_default_is_in_the_home_and_a_relative_xdg_path_is_ignored(tmp_path):
    assert finish(start(None, cwd=tmp_path, HOME=tmp_path, XDG_CACHE_HOME="here")) == COLD
    assert [path.name for path in tmp_path.iterdir()] == [".cache"]
    assert finish(start("~/.cache/circlet", cwd=tmp_path, HOME=tmp_path)) == WARM


@posix
@pytest.mark.parametrize("cache", [None, "~/cache"])
def test_without_a_home_nothing_is_written(tmp_path, cache):
    prelude = "import pwd; pwd.getpwuid = {}.__getitem__"
    process = start(cache, prelude=prelude, cwd=tmp_path, HOME=None, XDG_CACHE_HOME=None)
    assert finish(process) == COLD
    assert not any(tmp_path.iterdir())


# Permission bits do not stop root.
READ_ONLY = """
import errno, os
def refuse(*arguments, **keywords):
    raise OSError(errno.EROFS, "Read-only file system")
os.mkdir = os.utime = os.open = refuse
"""


def test_a_read_only_home_gives_results_and_its_entries_are_used(tmp_path):
    home = {"HOME": tmp_path, "USERPROFILE": tmp_path, "XDG_CACHE_HOME": None}
    assert finish(start(None, prelude=READ_ONLY, **home)) == COLD
    assert finish(start(None, **home)) == COLD
    assert finish(start(None, prelude=READ_ONLY, **home)) == WARM


@posix
def test_a_full_disk_gives_results_and_leaves_no_part_of_an_entry(tmp_path):
    prelude = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert finish(start(tmp_path, prelude=prelude, PYTHONDONTWRITEBYTECODE=1)) == COLD
    [folder] = tmp_path.iterdir()
    assert not any(folder.iterdir())


def link_in_its_place(folder):
    folder.symlink_to(folder.rename(folder.with_name("elsewhere")))


def give_away(folder):
    if os.geteuid():
        pytest.skip("only root can give a folder away")
    os.chown(folder, 12345, -1)


@posix
@pytest.mark.parametrize(
    "expose", [lambda folder: folder.chmod(0o770), give_away, link_in_its_place]
)
def test_a_folder_that_others_control_is_neither_read_nor_written(tmp_path, expose):
    finish(start(tmp_path))
    [folder] = tmp_path.iterdir()
    next(folder.glob("Walk*")).unlink()
    expose(folder)
    assert finish(start(tmp_path)) == COLD
    assert len(list(folder.iterdir())) == 1


@posix
def test_in_a_directory_that_all_can_write_the_entries_get_a_private_folder(tmp_path):
    tmp_path.chmod(0o1777)
    assert [finish(start(tmp_path)) for _ in range(2)] == [COLD, WARM]
    assert [folder.stat().st_mode & 0o777 for folder in tmp_path.iterdir()] == [0o700]


def age(path, days):
    then = time.time() - days * 24 * 3600
    os.utime(path, (then, then))


@posix
def test_only_our_own_long_unused_folders_are_pruned(tmp_path):
    finish(start(tmp_path))
    [used] = tmp_path.iterdir()
    old, recent, link = (tmp_path / f"code-{digit * 32}" for digit in "abc")
    notes = tmp_path / "code-notes"
    for folder, days in ((old, 31), (recent, 29), (notes, 99)):
        folder.mkdir(0o700)
        (folder / "file").touch()
        age(folder, days)
    link.symlink_to(notes)
    age(used, 99)
    assert finish(start(tmp_path)) == WARM
    before = set(tmp_path.iterdir())
    upgrade = "import llvmlite; llvmlite.__version__ = 'next'"
    assert finish(start(tmp_path, prelude=upgrade)) == COLD
    assert before - set(tmp_path.iterdir()) == {old}
    assert (notes / "file").exists()


def test_other_source_gets_other_entries_and_an_upgrade_under_a_process_gets_none(tmp_path):
    package = shutil.copytree(ROOT / "interpreter" / "circlet", tmp_path / "source" / "circlet")
    path = os.pathsep.join([str(package.parent), *sys.path])
    upgrade = f"""
import circlet, time
time.sleep(0.05)  # files' times are coarse
with open({str(package / "native" / "program.py")!r}, "a") as file:
    file.write("# newer")
"""
    assert finish(start(tmp_path / "cache", PYTHONPATH=path)) == COLD
    assert finish(start(tmp_path / "cache", prelude=upgrade, PYTHONPATH=path)) == COLD
    assert finish(start(tmp_path / "cache", PYTHONPATH=path)) == COLD


SETTINGS = {"DISABLE_JIT": 1, "BOUNDSCHECK": 1, "CPU_NAME": "generic", "OPT": 0, "DEBUGINFO": 1}


@pytest.mark.parametrize("name", SETTINGS)
def test_numbas_settings_neither_break_routines_nor_outlive_themselves(tmp_path, name):
    def run(**variables):
        return finish(start(tmp_path, "copy", **variables))

    scalar, setting = ["StridedCopy"], {f"NUMBA_{name}": SETTINGS[name]}
    results = "[4.0, 1.0, 0.0] [0.0, 1.0, 4.0]"
    assert run(**setting) == (sorted([*scalar, "Map", "Walk"]), f"{results} True")
    assert run(**setting) == ([], f"{results} False")
    if name == "OPT":
        assert run() == (scalar, f"{results} True")
