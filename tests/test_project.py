"""The examples in the documentation."""

import re
import shlex

import pytest

from locations import ROOT, run_python

NAMES = [
    "README.md",
    "docs/bench.md",
    "docs/diff.md",
    "docs/inspect.md",
    "docs/micro.md",
    "docs/targets.md",
]
PAGES = "\n".join((ROOT / name).read_text("utf-8") for name in NAMES)
COMMANDS = re.findall(r"```console\n\$ (.*?)\n(.*?)```", PAGES, re.DOTALL)


@pytest.mark.parametrize(("command", "shown"), COMMANDS, ids=[command for command, _ in COMMANDS])
def test_documented_command(command, shown):
    result = run_python("-m", *shlex.split(command))
    assert (result.stdout, result.returncode) == (shown, 0), result.stderr


def headings(page):
    titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_links():
    pages = sorted(ROOT.glob("docs/*.md"))
    for page in (*ROOT.glob("*.md"), ROOT / "models/README.md", *pages):
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            assert not anchor or anchor in headings(target), f"{page.name}: {name}#{anchor}"


def test_documented_python():
    examples = re.findall(r"```python\n(.*?)```", PAGES, re.DOTALL)
    assert examples
    for example in examples:
        result = run_python("-c", example)
        assert result.returncode == 0, result.stderr
