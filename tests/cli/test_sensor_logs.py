import json
import os
from pathlib import Path

import numpy as np
import pytest

from job_samples import save_gestures, save_log
from run_samples import save, save_array, save_echo

AXES = "--columns", "accX,accY,accZ"


@pytest.fixture
def judge(cli):
    def run(*arguments):
        model = save_gestures()
        result = cli("eval", model, *arguments, "--labels", "gestures.txt", "--json")
        return json.loads(result.stdout)["accuracy"], result.stderr

    return run


def test_columns_are_picked_and_ordered(values, error):
    log = save_log("log.csv", ["wave", "rest"])
    assert values(save_echo([2, 3]), log, *AXES) == [[[9, 0, 0], [0, 0, 9]]]
    assert values(save_echo([3]), log, *AXES, "--stream") == [[[9, 0, 0], [0, 0, 9]]]
    assert values("echo.tflite", log, *AXES, "--each") == [[[9, 0, 0], [0, 0, 9]]]
    assert values("echo.tflite", log, "--columns", "accz, ACCY,4", "--each")[0][0] == [0, 0, 9]
    assert "no single column 'accQ'" in error("echo.tflite", log, "--columns", "accX,accQ")
    assert "--columns is for tables" in error("echo.tflite", save_array([1, 2, 3]), *AXES)


def test_a_folder_of_recordings_named_by_their_labels(judge):
    for name, rows in {
        "wave.1": "wave",
        "wave.2": "lift",
        "lift.a.b": "lift",
        "rest.1": "rest",
    }.items():
        save_log(f"logs/{name}.csv", [rows] * 4, has_labels=False)
    accuracy, _ = judge("logs", *AXES)
    assert accuracy["confusion"] == [[1, 1, 0], [0, 1, 0], [0, 0, 1]]
    assert accuracy["mistakes"][0]["sample"] == f"logs{os.sep}wave.2.csv"


def test_long_recordings_are_cut_one_by_one(judge):
    save_log("logs/wave.1.csv", ["wave"] * 6 + ["rest"] * 5, has_labels=False)
    save_log("logs/lift.1.csv", ["lift"] * 7, has_labels=False)
    accuracy, _ = judge("logs", *AXES, "--hop", 3)
    assert accuracy["confusion"] == [[2, 0, 1], [0, 2, 0], [0, 0, 0]]
    assert accuracy["mistakes"][0]["sample"] == f"logs{os.sep}wave.1.csv, window 2"


def test_windows_in_which_the_label_changes_are_left_out(judge):
    log = save_log("log.csv", ["wave"] * 7 + ["lift"] * 2 + ["wave"] + ["lift"] * 2000)
    accuracy, notes = judge(log, *AXES, "--hop", 2)
    assert accuracy["confusion"] == [[2, 0], [0, 999]]
    assert "3 windows are left out" in notes


def test_a_label_column_of_any_name(judge, cli):
    text = "what,a,b,c\n" + "1,0,5,0\n" * 4 + "2,5,0,0\n" * 4
    accuracy, _ = judge(save("log.csv", text), "--classes", "what", "--hop", 4)
    assert accuracy["mistakes"] == [{"sample": "the window from line 6", "true": 2, "predicted": 0}]
    message = cli("eval", "gestures.tflite", "log.csv", "--classes", "what", status=1).stderr
    assert "--hop N cuts the log" in message


@pytest.mark.parametrize("hop", [1, 3, 2500])
def test_windows_span_the_blocks_that_are_read(values, hop):
    rows = np.arange(6000).reshape(3000, 2) % 997
    log = save("log.csv", "a,b\n" + "\n".join(f"{a},{b}" for a, b in rows))
    wanted = [rows[start : start + 5].tolist() for start in range(0, 2996, hop)]
    assert values(save_echo([5, 2]), log, "--each", "--hop", hop) == [wanted]


def test_spellings_of_a_label_are_one_and_a_mistyped_one_is_not_dropped(judge, cli):
    rows = "a,b,c,label\n5,0,0,wave\n5,0,0,Wave\n5,0,0,{}\n5,0,0,wave\n"
    assert judge(save("log.csv", rows.format("WAVE")), "--hop", 1)[0]["correct"] == 1
    arguments = "gestures.tflite", save("log.csv", rows.format("wvae") + "5,0,0,wave\n" * 4)
    assert "'wvae' of line 4 fills no" in cli("eval", *arguments, "--hop", 1, status=1).stderr


def test_recordings_whose_columns_differ_in_order(values, error, cli):
    Path("logs").mkdir()
    save("logs/a.csv", "time,x,y\n0,1,2\n"), save("logs/b.csv", "time,x,y\n0,3,4\n")
    assert cli("run", save_echo([2]), "logs").stderr.count("'time' left out") == 1
    save("logs/b.csv", "y,x\n4,3\n")
    assert "b.csv: its columns are in another order" in error("echo.tflite", "logs")
    assert values("echo.tflite", "logs", "--columns", "x,y") == [[[1, 2], [3, 4]]]


def test_the_classes_are_not_fed_to_the_model(cli):
    log = save("log.csv", "a,b,c,label\n" + "9,0,0,0\n" * 4 + "0,0,0,1\n" * 4)
    result = cli("eval", save_gestures(), log, "--columns", "2-4", "--hop", 4, status=1)
    assert "column label holds the classes" in result.stderr


def test_the_advice_suits_what_is_wrong_with_a_recording(cli):
    def message(rows, *options):
        save_log("data/wave.1.csv", ["wave"] * rows, has_labels=False)
        return cli(
            "eval", save_gestures(), "data", "--labels", "gestures.txt", *options, status=1
        ).stderr

    assert "--columns" in message(4) and "--hop" not in message(4)
    assert "a frame takes 4 rows" in message(3, "--columns", "accX,accY,accZ", "--hop", 1)
