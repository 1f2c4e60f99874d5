"""Mistakes about where results go."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from circlet.data.formats.access import whole_folder
from locations import DIGITS, ROOT, run_python
from run_samples import save_echo

MODEL, DATA = DIGITS / "digits.tflite", DIGITS / "held_out.npz"
KILLED_WRITER = """
import os, pathlib, sys
from circlet.data.formats.access import whole_folder
with whole_folder(pathlib.Path(sys.argv[1])) as draft:
    (draft / "case.json").touch()
    os._exit(0)
"""
WRITERS = [
    (["inspect", MODEL, "--html"], ".html"),
    (["bench", MODEL, "--html"], ".html"),
    (["eval", MODEL, DATA, "--html"], ".html"),
    (["diff", MODEL, MODEL, "--random", "--html"], ".html"),
    (["test", ROOT / "models/fixtures/split_v_int8", "--junit"], ".xml"),
    (["run", MODEL, "--random", "--dump", "dump", "-o"], ".npz"),
]


@pytest.mark.parametrize(("arguments", "suffix"), WRITERS)
def test_bad_destinations_are_refused_before_the_work(cli, monkeypatch, arguments, suffix):
    shutil.copy(MODEL, "other.tflite")
    assert f"ends in {suffix}" in cli(*arguments, "other.tflite", status=1).stderr
    assert "there is no folder" in cli(*arguments, f"missing/out{suffix}", status=1).stderr
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anywhere
    assert "read-only" in cli(*arguments, f"out{suffix}", status=1).stderr
    assert os.listdir() == ["other.tflite"]
    assert Path("other.tflite").read_bytes() == MODEL.read_bytes()


@pytest.mark.skipif(os.name != "posix", reason="needs a shell that closes streams")
def test_results_come_without_stderr():
    command = [sys.executable, "-m", "circlet", "eval", MODEL, DATA]
    shown = subprocess.check_output(["sh", "-c", '"$@" 2>&-', "sh", *command], text=True)
    assert shown.startswith("Inputs") and "443 right" in shown


@pytest.mark.parametrize(("command", "option"), [("record", "-o"), ("run", "--dump")])
def test_a_full_disk_leaves_no_folder(cli, monkeypatch, command, option):
    def refuse(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", refuse)
    message = cli(command, MODEL, "--random", option, "out", status=1).stderr
    assert f"Error: out{os.sep}" in message and "No space left" in message
    assert os.listdir() == []


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_a_write_that_fails_midway_gives_the_reason(error):
    import resource

    model, limits = save_echo([100_000]), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        message = error(model, "--random", "--dump", "out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert message.endswith("0_x.npy: cannot write there: File too large\n")
    assert os.listdir() == [model]


@pytest.mark.parametrize("exists", [False, True])
def test_the_draft_of_a_killed_writer_is_cleared_away(cli, exists):
    if exists:
        os.mkdir("out")
    run_python("-c", KILLED_WRITER, Path("out").absolute())
    assert len(list(Path().rglob("case.json"))) == 1
    assert "no case found" in cli("test", ".", status=1).stderr
    cli("run", save_echo([1]), "2", "--dump", "out")
    left = sorted(path.as_posix() for path in Path().rglob("*"))
    assert left == ["echo.tflite", "out", "out/0_x.npy"]


def test_the_draft_of_another_folder_is_kept(cli):
    with whole_folder(Path("other")) as draft:
        (draft / "kept").touch()
        cli("run", save_echo([1]), "2", "--dump", "out")
    assert os.listdir("other") == ["kept"]


def test_top_classes_need_names(error):
    assert "give --labels" in error(MODEL, "--random", "--top", 2, status=2)
