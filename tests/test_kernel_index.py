"""Kernels are found by a generated index, wherever the package is imported from."""

import compileall
import os
import shutil

import pytest

from circlet.kernels import all_kernels, internal_kernel
from circlet.kernels.index import INTERNAL_MODULES
from locations import DIGITS, ROOT, run_python

PACKAGES = ROOT / "interpreter" / "circlet", ROOT / "generated" / "circlet_schema"
RUN = f"""
import circlet, numpy as np
from circlet.native.jit import cache
with np.load({str(DIGITS / "held_out.npz")!r}) as held_out:
    net = circlet.Interpreter({str(DIGITS / "digits.tflite")!r})
    [scores] = net.run(held_out["pixels"][:1].astype(int) - 128)
    print(circlet.__file__, np.array_equal(scores, held_out["scores"][:1]), cache._folder().name)
"""


def test_the_index_is_current():
    path = os.pathsep.join(str(ROOT / name) for name in ("interpreter", "generated", "tools"))
    script = "from generate_kernel_index import index_text; print(index_text(), end='')"
    written = (PACKAGES[0] / "kernels" / "index.py").read_text("utf-8")
    assert run_python("-c", script, PYTHONPATH=path).stdout == written, "run the tool again"


def test_the_pair_is_visible_by_name():
    kernels = [*all_kernels().values(), *map(internal_kernel, INTERNAL_MODULES)]
    pairs = {each.name: (each.configure.__name__, each.execute.__name__) for each in kernels}
    for configure, execute in pairs.values():
        assert configure.startswith("configure_kernel_") and execute.startswith("execute_kernel_")
    assert pairs["SPLIT"] == ("configure_kernel_split", "execute_kernel_split")
    assert pairs["SPLIT_V"] == ("configure_kernel_split_v", "execute_kernel_split_v")


@pytest.mark.parametrize("form", ["zip", "bytecode"])
def test_an_app_without_source_files_runs_and_its_cache_follows_its_code(tmp_path, form):
    def run(version, addition):
        folder = place = tmp_path / "app"
        shutil.rmtree(folder, ignore_errors=True)
        for package in PACKAGES:
            shutil.copytree(package, folder / package.name, ignore=shutil.ignore_patterns("*.pyc"))
        with open(folder / "circlet" / "native" / "routines" / "dense.py", "a") as source:
            source.write(addition)
        compileall.compile_dir(folder, quiet=1, legacy=True, ddir="app")
        for path in folder.rglob("*.py"):
            path.unlink()
        if form == "zip":
            place = shutil.make_archive(tmp_path / version, "zip", folder)
        result = run_python("-c", RUN, PYTHONPATH=str(place), CIRCLET_CACHE_DIR=str(tmp_path))
        origin, is_right, cache = result.stdout.split()
        assert origin.startswith(str(place)) and is_right == "True", result.stderr
        return cache

    assert run("old", "") != run("new", "UPGRADED = True\n")
