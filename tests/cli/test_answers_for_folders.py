"""A folder of samples, whose classes or expected values are in another file."""

import json
from pathlib import Path

import numpy as np
import pytest

from run_samples import save, save_echo

NUMBERS = range(12)
NAMES = ["cat", "dög", "eel"]
HOT = ["1,0,0", "0,1,0", "0,0,1"]


@pytest.fixture
def judge(cli):
    """The model gives its input back, so sample k is of class k % 3."""
    save_echo([1, 3])
    save("labels.txt", "\n".join(NAMES))

    def run(pattern, *options, status=0):
        for k in NUMBERS:
            Path("data", pattern.format(k)).parent.mkdir(parents=True, exist_ok=True)
            np.save(Path("data", pattern.format(k)), np.eye(3, dtype="f4")[k % 3])
        options = *options, "--labels", "labels.txt", "--json"
        result = cli("eval", "echo.tflite", "data", *options, status=status)
        return result.stderr if status else json.loads(result.stdout)

    return run


def table(header, row, numbers=NUMBERS[::-1]):
    rows = [row.format(k=k, number=k % 3, name=NAMES[k % 3], hot=HOT[k % 3]) for k in numbers]
    return save("y.csv", "\r\n".join([header, *rows]).encode("utf-8-sig"))


@pytest.mark.parametrize(
    ("pattern", "header", "row"),
    [
        ("{}.npy", "id,label", "{k},{number}"),
        ("{:03}.npy", "Image ID;Label;;", "{k};{name};;"),
        ("a b.{}.npy", "file,breed", '"C:\\data\\a b.{k}.npy",{name}'),
        ("{}.npy", "class_id,file", "{number},{k}"),
        ("{}.npy", "id,cat,dog,eel", "{k},{hot}"),
        ("s{}.npy", "", "s{k}\t{name}"),
        ("{}/x.npy", "A title\nlabel,size,path", "{name},7,data/{k}/x.npy"),
    ],
)
def test_classes_go_by_the_files_names(judge, pattern, header, row):
    classes = table(header, row, range(20)[::-1])
    assert judge(pattern, "--classes", classes)["accuracy"]["correct"] == 12


@pytest.mark.parametrize(
    ("header", "row", "numbers", "message"),
    [
        ("id,label", "{k},{name}", NUMBERS[1:], "but not '0.npy'"),
        ("id,label", "{k},{name}", [*NUMBERS, 4], "line 14 names the file '4' again"),
        ("id,a,b", "{k},3,{name}", NUMBERS, "the heading 'label'"),
        ("id,label,note", "{k},,x", NUMBERS, "line 2 has a cell too few"),
        ("label", "{number}", NUMBERS, "'11.npy' comes before '2.npy' as text"),
    ],
)
def test_doubtful_classes_are_refused(judge, header, row, numbers, message):
    assert message in judge("{}.npy", "--classes", table(header, row, numbers), status=1)


def test_the_table_may_lie_among_the_samples(judge):
    Path("data").mkdir()
    classes = Path(table("id,label", "{k},{name}")).rename("data/y.csv")
    assert judge("{}.npy", "--classes", classes)["accuracy"]["correct"] == 12


def test_answers_without_names_go_by_position(judge):
    np.save("y.npy", np.eye(3)[np.array(NUMBERS) % 3])
    classes = table("index,label", "{k},{number}", NUMBERS)
    result = judge("{:02}.npy", "--classes", classes, "--expected", "y.npy")
    assert result["accuracy"]["correct"] == 12 and result["outputs"][0]["errors"]["mae"] == 0


def test_expected_values_in_another_order_are_refused(judge):
    np.save("y.npy", np.eye(3)[np.array(NUMBERS) % 3])
    assert "order is in doubt" in judge("{}.npy", "--expected", "y.npy", status=1)
    expected = table("id,a,b,c", "{k},0.5,0.5,0.5")
    assert "in another order" in judge("{}.npy", "--expected", expected, status=1)
