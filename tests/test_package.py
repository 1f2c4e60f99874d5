"""The wheel, and circlet as a user installs it: outside the checkout, with no extras."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from locations import DIGITS, FIXTURES, ROOT, run_python

SCRIPT = """
import numpy as np
import circlet

net = circlet.Interpreter("digits.tflite")
with np.load("held_out.npz") as held_out:
    [scores] = net.run(held_out["pixels"][:1].astype(int) - 128)
    assert np.array_equal(scores, held_out["scores"][:1])
print(circlet.__file__)
"""
# Unlike the routines of the digits, a split's is compiled by numba.
SPLIT_SCRIPT = """
import pathlib

net = circlet.Interpreter(next(pathlib.Path("split").glob("model.*")))
with np.load("split/data.npz") as data:
    results = net.run(*(data[f"r0_in{k}"] for k in range(len(net.inputs))))
    assert all(np.array_equal(got, data[f"r0_out{k}"]) for k, got in enumerate(results))
"""
INSTALLED_FILES = """
import importlib.metadata, json
print(json.dumps([file.as_posix() for file in importlib.metadata.files("circlet")]))
"""


def call(*command, cwd):
    """With nothing that leads back to the checkout."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment["CIRCLET_CACHE_DIR"] = str(cwd / "cache")
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build_wheel(folder):
    result = run_python("-m", "hatchling", "build", "--target", "wheel", "--directory", folder)
    assert result.returncode == 0, result.stderr
    [wheel] = folder.iterdir()
    return wheel


def git_url(folder):
    """Of the last commit, so a file that was never added is missed."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


def test_the_wheel_is_pure_and_holds_the_sources(tmp_path):
    wheel = build_wheel(tmp_path)
    assert wheel.name.endswith("-py3-none-any.whl")
    with zipfile.ZipFile(wheel) as archive:
        files = {name for name in archive.namelist() if ".dist-info/" not in name}
    roots = (ROOT / "interpreter", ROOT / "generated")
    sources = {path.relative_to(root).as_posix() for root in roots for path in root.rglob("*.py")}
    assert files == sources | {"circlet/py.typed"}
    assert {name.split("/")[0] for name in files} == {"circlet", "circlet_schema"}


def install(folder, *requirements):
    """In a new environment. Gives the folder of its commands."""
    scripts = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
    call(sys.executable, "-m", "venv", "--without-pip", scripts.parent, cwd=folder)
    pip = sys.executable, "-m", "pip", "--python", scripts.parent
    call(*pip, "install", "--no-compile", *requirements, cwd=folder)
    return scripts


@pytest.mark.installs
@pytest.mark.parametrize("source", [build_wheel, git_url])
def test_an_installation_runs_a_model(tmp_path, source):
    work = shutil.copytree(DIGITS, tmp_path / "work")
    scripts = install(tmp_path, source(tmp_path / "dist"))
    python = scripts / "python"

    arguments = "run", "digits.circle", "sample.png", "--labels", "labels.txt", "--top", "1"
    assert "two (class 2)" in call(scripts / "circlet", *arguments, cwd=work)
    assert call(python, "-c", SCRIPT, cwd=work).startswith(str(scripts.parent))
    files = json.loads(call(python, "-c", INSTALLED_FILES, cwd=work))
    assert "circlet/py.typed" in files
    folders = {name.split("/")[0] for name in files if ".dist-info/" not in name}
    assert folders == {"circlet", "circlet_schema", ".."}  # the last holds the command


@pytest.mark.installs
def test_a_pyinstaller_build_runs_a_model(tmp_path):
    """With no options, and an empty cache, so the application must compile its routines."""
    work = shutil.copytree(DIGITS, tmp_path / "work")
    scripts = install(tmp_path, build_wheel(tmp_path / "dist"), "pyinstaller")
    shutil.copytree(FIXTURES / "split_int8", work / "split")
    (work / "app.py").write_text(SCRIPT + SPLIT_SCRIPT)
    call(scripts / "pyinstaller", "app.py", cwd=work)
    shutil.rmtree(scripts.parent)
    assert call(work / "dist/app/app", cwd=work).startswith(str(work / "dist"))
