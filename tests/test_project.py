"""The wheel, the cost of importing, and the examples in the documentation."""

import re
import shlex
import zipfile

import pytest

from locations import ROOT, run_python

NAMES = [
    "README.md",
    "docs/bench.md",
    "docs/cli.md",
    "docs/data-sets.md",
    "docs/diff.md",
    "docs/eval.md",
    "docs/inspect.md",
]
PAGES = "\n".join((ROOT / name).read_text("utf-8") for name in NAMES)
COMMANDS = re.findall(r"```console\n\$ (.*?)\n(.*?)```", PAGES, re.DOTALL)


def test_wheel(tmp_path):
    result = run_python("-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path)
    assert result.returncode == 0, result.stderr
    [wheel] = tmp_path.iterdir()
    assert wheel.name.endswith("-py3-none-any.whl")
    with zipfile.ZipFile(wheel) as archive:
        files = {name for name in archive.namelist() if ".dist-info/" not in name}
    roots = (ROOT / "interpreter", ROOT / "generated")
    sources = {path.relative_to(root).as_posix() for root in roots for path in root.rglob("*.py")}
    assert files == sources | {"circlet/py.typed"}
    assert {name.split("/")[0] for name in files} == {"circlet", "circlet_schema"}


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("circlet", {"numba", "click", "rich", "PIL"}),
        ("circlet.cli.commands.run", {"numba", "rich", "PIL", "circlet.cli.commands.test"}),
    ],
)
def test_imports_stay_light(module, unwanted):
    loaded = set(run_python("-c", f"import sys, {module}; print(*sys.modules)").stdout.split())
    assert module in loaded
    assert not loaded & unwanted


@pytest.mark.parametrize(("command", "shown"), COMMANDS, ids=[command for command, _ in COMMANDS])
def test_documented_command(command, shown):
    result = run_python("-m", *shlex.split(command))
    assert (result.stdout, result.returncode) == (shown, 0), result.stderr


def test_documented_python():
    examples = re.findall(r"```python\n(.*?)```", PAGES, re.DOTALL)
    assert examples
    for example in examples:
        result = run_python("-c", example)
        assert result.returncode == 0, result.stderr
