import pytest
from click.testing import CliRunner

from circlet.cli import main


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command in an empty folder. What would be a traceback fails the test."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke
