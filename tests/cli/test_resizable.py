import json
from pathlib import Path

import pytest

from run_samples import save_array, save_echo

REFUSAL = "'x' has shape [1, 3], but the model declares [1, 2]"


@pytest.mark.parametrize(
    "command", [["run"], ["bench", "--seconds", 0.01], ["record", "-o", "case"]], ids=str
)
def test_another_size_needs_the_option(cli, command):
    arguments = *command, save_echo([1, 2]), save_array([[1, 2, 3]])
    assert REFUSAL in cli(*arguments, status=1).stderr
    assert "Warning" not in cli(*arguments, "--resizable").stderr


def test_values_of_a_batch_and_of_another_size(values):
    assert values(save_echo([1, 2]), save_array([[1, 2], [3, 4]])) == [[[1, 2], [3, 4]]]
    assert values("echo.tflite", save_array([[1, 2, 3]]), "--resizable") == [[[1, 2, 3]]]


def test_a_case_keeps_its_size_and_may_expect_the_refusal(cli):
    cli("record", save_echo([1, 2]), save_array([[1, 2, 3]]), "-o", "case", "--resizable")
    assert cli("test", "case").stdout == "1 passed, 0 failed\n"
    Path("case/case.json").write_text(json.dumps({"expect": "error"}))
    assert cli("test", "case").stdout == "1 passed, 0 failed\n"
