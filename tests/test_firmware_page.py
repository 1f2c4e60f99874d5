"""docs/firmware.md runs from top to bottom in a folder of its own."""

import re
import shlex
import shutil

from click.testing import CliRunner

from circlet.cli import main
from locations import DIGITS, ROOT


def test_examples(tmp_path, monkeypatch):
    text = (ROOT / "docs" / "firmware.md").read_text("utf-8")
    shutil.copytree(DIGITS, tmp_path / "models" / "digits")
    monkeypatch.chdir(tmp_path)
    commands = re.findall(r"```console\n\$ circlet (.*?)\n(.*?)```", text, re.DOTALL)
    examples = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert commands and examples
    for command, shown in commands:
        result = CliRunner().invoke(main, shlex.split(command))
        assert (result.stdout, result.exit_code) == (shown, 0), result.stderr
    exec("\n".join(examples), {})
