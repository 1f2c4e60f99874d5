import json

import pytest
from click.testing import CliRunner

from circlet.cli import main


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, status=0, is_faulty=False):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        assert ("internal error" in result.output) == is_faulty, result.output
        return result

    return invoke


@pytest.fixture
def values(cli):
    def run(*arguments):
        outputs = json.loads(cli("run", *arguments, "--json").stdout)["outputs"]
        return [output["values"] for output in outputs]

    return run


@pytest.fixture
def error(cli):
    def run(*arguments, status=1):
        result = cli("run", *arguments, status=status)
        assert result.stdout == ""
        return result.stderr

    return run
