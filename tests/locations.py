"""Where the tests find their files, and how they start circlet in a new process."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
DIGITS = ROOT / "models" / "digits"
FIXTURES = ROOT / "models" / "fixtures"


def run_python(*arguments, **variables):
    """On this checkout's sources, from its root, with more environment variables."""
    sources = os.pathsep.join(str(ROOT / name) for name in ("interpreter", "generated"))
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": sources} | variables,
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=False,
    )


def make_link(link, target):
    """A symbolic one. Windows needs a privilege for that, and wine silently makes none."""
    with contextlib.suppress(OSError) if os.name == "nt" else contextlib.nullcontext():
        Path(link).symlink_to(target)
    if os.name == "nt" and not os.path.islink(link):
        pytest.skip("symbolic links cannot be made here")
