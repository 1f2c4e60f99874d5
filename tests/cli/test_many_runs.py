"""Every command takes a data set, and `run` gives a row for each sample."""

import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest

from graph_samples import accumulator_model
from quality_samples import HELD_OUT, INT8, held_out, save_pictures
from run_samples import save, save_echo


def table(name="out.csv"):
    with open(name, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_a_folder_gives_tflite_micros_scores(cli, tmp_path):
    save_pictures(tmp_path / "data", "0123456789", 70)
    assert cli("run", INT8, "data", "--raw", "-o", "out.csv").stdout == "wrote 70 rows to out.csv\n"
    header, *rows = table()
    assert header[:5] == ["sample", "class", "label", "score", "scores[0]"]
    assert len({row[0] for row in rows}) == 70
    for name, best, _, score, *scores in rows:
        wanted = held_out()[2][int(Path(name).stem)]
        assert list(map(int, [best, score, *scores])) == [wanted.argmax(), wanted.max(), *wanted]


def test_an_archive_is_a_data_set_for_a_table_or_by_choice(cli, values):
    cli("run", INT8, HELD_OUT, "-o", "out.csv")
    assert [int(row[1]) for row in table()[1:]] == held_out()[2].argmax(1).tolist()
    [scores] = values(INT8, HELD_OUT, "--samples", 3, "--raw", "--range", "0,1")
    assert np.array(scores)[:, 0].tolist() == held_out()[2][:3].tolist()


def test_each_sample_starts_from_the_first_state(cli, values):
    arguments = save("sum.tflite", accumulator_model()), save("x.csv", "a,b\n1,2\n3,4\n")
    assert values(*arguments, "--each") == [[[11, 22], [13, 24]]]
    assert cli("run", *arguments, "--each").stdout.endswith("line 3  [13., 24.]\n")
    cli("run", *arguments, "--stream", "-o", "out.csv")
    assert [row[1:] for row in table()[1:]] == [["0.0", "11.0", "22.0"], ["1.0", "14.0", "26.0"]]


def test_text_stays_text_in_a_spreadsheet(cli):
    Path("=data").mkdir()
    save("=data/a;=1.csv", "-0.1,-2")
    labels = save("labels.txt", "=1+1\n@x\n")
    cli("run", save_echo([1, 2], names=["+x"]), "=data", "--labels", labels, "-o", "out.csv")
    assert Path("out.csv").read_bytes().decode().splitlines() == [
        '\ufeff"sample","class","label","score","\'+x[=1+1]","\'+x[@x]"',
        f'"\'=data{os.sep}a;=1.csv",0,"\'=1+1",-0.1,-0.1,-2.0',
    ]
    cli("run", save_echo([1], "string"), '"\\t-2+3"', "-o", "out.csv")
    assert table()[1][1] == r"\t-2+3"


def test_a_failure_leaves_the_old_table_and_no_sample_is_replaced(error):
    Path("data").mkdir()
    for number in range(100):
        save(f"data/{number}.csv", "1,2" if number < 99 else "1,2,3")
    assert "99.csv: it has 3 values" in error(save_echo([1, 2]), "data", "-o", save("out.csv", "x"))
    assert table() == [["x"]]
    assert "would replace the input" in error("echo.tflite", "data", "-o", "data/5.csv")
    assert "too many for a table" in error(save_echo([20000]), "--random", "-o", "out.csv")


@pytest.mark.parametrize("data", [["data"], ["x.csv", "--each"]])
def test_record_and_bench(cli, data):
    Path("data").mkdir()
    save("data/a.csv", "1,2"), save("data/b.csv", "3,4"), save("x.csv", "1,2\n3,4\n")
    cli("record", save_echo([1, 2]), *data, "-o", "case")
    assert np.load("case/data.npz")["r1_out0"].tolist() == [[3, 4]]
    assert json.loads(cli("bench", "echo.tflite", *data, "--seconds", 0.01, "--json").stdout)[
        "runs"
    ]


def test_eval_takes_the_inputs_of_one_run(cli):
    arguments = save_echo([1, 2]), "-1,2", "--expected", save("y.csv", "a,b\n-1,5\n"), "--json"
    assert json.loads(cli("eval", *arguments).stdout)["outputs"][0]["errors"]["mae"] == 1.5


def test_a_column_that_is_taken_for_the_answers_is_named(cli):
    result = cli("run", save_echo([1, 1]), save("x.csv", "x,y\n1,2\n3,4\n"), "-o", "out.csv")
    assert "column 2 is left out" in result.stderr
    assert table()[1:] == [["line 2", "1.0"], ["line 3", "3.0"]]


def test_several_files_are_pointed_to_a_data_set(error):
    files = save("a.csv", "1,2"), save("b.csv", "3,4")
    assert "give their folder" in error(save_echo([1, 2]), *files)


def test_a_column_that_was_not_chosen_needs_no_note(cli):
    result = cli("run", save_echo([1]), save("x.csv", "a,b\n1,2\n"), "--each", "--columns", "b")
    assert result.stdout.endswith("[2.]\n") and "left out" not in result.stderr


def test_a_listed_sample_is_not_replaced(error):
    listing = save("list.txt", save("a.csv", "1,2"))
    assert "would replace the input" in error(save_echo([1, 2]), listing, "-o", "a.csv")
    assert table("a.csv") == [["1", "2"]]


def test_one_string_for_each_sample_is_printed(cli):
    Path("data").mkdir()
    save("data/a.txt", "yes"), save("data/b.txt", "no")
    shown = cli("run", save_echo([], "string"), "data").stdout
    assert shown.splitlines()[1:] == [f"data{os.sep}a.txt  b'yes'", f"data{os.sep}b.txt  b'no'"]


def test_nan_is_not_the_best_score(cli):
    labels = save("labels.txt", "a\nb\nc\n")
    cli("run", save_echo([1, 3]), "1,nan,2", "--labels", labels, "-o", "out.csv")
    assert table()[1][1:] == ["2", "c", "2.0", "1.0", "nan", "2.0"]
