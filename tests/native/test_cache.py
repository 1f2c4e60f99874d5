"""The compile cache, as separate processes meet it."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import logging, sys
import numpy as np
from circlet.native.program import Program
from circlet.native.routines.elementwise import map_call
from circlet.native.routines.float_functions import FloatFunction
from circlet.native.routines.strided_copy import copy_call

logging.basicConfig(level=logging.INFO, stream=sys.stdout, format="%(message)s")
values, results = np.arange(3, dtype=np.float32), np.zeros(3, np.float32)
calls = [map_call(FloatFunction("square"), results, [values], np.float32([0, 9]))]
if "copy" in sys.argv:
    calls.append(copy_call(values, results[::-1]))
Program(calls).run()
print(values.tolist(), results.tolist(), "numba" in sys.modules)
"""
SQUARES = "[0.0, 1.0, 2.0] [0.0, 1.0, 4.0] False"


def start(cache, *arguments, **variables):
    environment = os.environ | variables | {"CIRCLET_CACHE_DIR": str(cache)}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    command = [sys.executable, "-c", SCRIPT, *arguments]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def finish(process):
    """What was compiled, and the results."""
    *messages, results = process.communicate(timeout=120)[0].splitlines()
    assert process.returncode == 0
    return sorted(message.removeprefix("compiling ") for message in messages), results


def test_a_warm_cache_needs_neither_compiling_nor_numba(tmp_path):
    results = "[4.0, 1.0, 0.0] [0.0, 1.0, 4.0]"
    assert finish(start(tmp_path, "copy")) == (["Map", "StridedCopy", "Walk"], f"{results} True")
    assert finish(start(tmp_path, "copy")) == ([], f"{results} False")


@pytest.mark.skipif(os.name != "posix", reason="checks permission bits")
def test_entries_are_private_and_bad_ones_are_rebuilt(tmp_path):
    cache = tmp_path / "cache"
    finish(start(cache))
    [entry], [other] = cache.glob("Map*"), cache.glob("Walk*")
    assert (cache.stat().st_mode & 0o077, entry.stat().st_mode & 0o077) == (0, 0)
    whole = entry.read_bytes()
    flipped = whole[:200] + bytes([whole[200] ^ 1]) + whole[201:]
    for content in (whole[: len(whole) // 2], flipped, other.read_bytes()):
        entry.write_bytes(content)
        assert finish(start(cache)) == (["Map"], SQUARES)
    entry.chmod(0o666)
    assert finish(start(cache)) == (["Map"], SQUARES)


def test_an_entry_for_another_instruction_set_is_not_used(tmp_path):
    from circlet.native.backends import available_instruction_sets

    names = dict.fromkeys(isa.name for isa in available_instruction_sets())
    for name in names:
        assert finish(start(tmp_path, CIRCLET_ISA=name)) == (["Map", "Walk"], SQUARES)


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    assert finish(start(tmp_path / "file" / "cache")) == (["Map", "Walk"], SQUARES)


def test_eight_processes_can_start_on_an_empty_cache(tmp_path):
    processes = [start(tmp_path) for _ in range(8)]
    assert [finish(process)[1] for process in processes] == [SQUARES] * 8
    assert finish(start(tmp_path)) == ([], SQUARES)
    assert len(list(tmp_path.iterdir())) == 2
