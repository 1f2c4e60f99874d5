import pytest

from circlet import InputError
from circlet.data.formats.labels import read_labels


@pytest.fixture
def read(tmp_path):
    def save_and_read(text, encoding="utf-8"):
        (tmp_path / "labels.txt").write_bytes(text.encode(encoding))
        return read_labels(tmp_path / "labels.txt")

    return save_and_read


@pytest.mark.parametrize(
    "text",
    [
        "cat\ndog, wild\némeu",
        "\ufeffcat\r\ndog, wild\r\némeu\r\n\r\n",
        "\n cat \r\rdog, wild\t\rémeu\r",
        'cat,,\n,,\n"dog, wild",,\némeu,,\n',
        "0 cat\n1  dog, wild\n2\témeu\n",
        "2: émeu\n0: cat\n1: dog, wild\n",
        "Animals;\n;\nindex;name\n0;cat\n;\n1;dog, wild\n2;émeu\n",
        'Animals of 2024\n"id","name"\n"0","cat"\n"1","dog, wild"\n"2","émeu"\n',
        'index,mid,display_name\n0,/m/1,cat\n1,/m/2,"dog, wild"\n2,/m/3,émeu\n',
        "Label;ID\némeu;2\ncat;0\ndog, wild;1\n",
        "1. cat\n2. dog, wild\n3. émeu\n",
    ],
)
def test_as_people_save_them(read, text):
    assert read(text) == ["cat", "dog, wild", "émeu"]


@pytest.mark.parametrize(
    "labels",
    [
        ["0", "1", "2"],
        ["1 star", "2 stars"],
        ["20 km/h", "30 km/h"],
        ["0.5 mm", "1.5 mm"],
        [",", "#"],
    ],
)
def test_names_that_look_like_something_else(read, labels):
    assert read("\n".join(labels)) == labels


def test_gaps(read):
    assert read("0 cat\n3 dog\n") == ["cat", "", "", "dog"]


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("\n", "utf-8", "no labels"),
        ("émeu\n", "cp1252", "UTF-8"),
        ("cat\n", "utf-16", "UTF-8"),
        ("cat\n", "utf-16-le", "UTF-16"),
        ("0 a\n1 b\n1 c\n", "utf-8", "index 1 is there twice"),
        ("0 a\nb\n2 c\n", "utf-8", "the line 'b'"),
    ],
)
def test_refusals(read, text, encoding, message):
    with pytest.raises(InputError, match=message):
        read(text, encoding)


def test_a_spreadsheets_indices_and_spaces(tmp_path):
    (tmp_path / "labels.csv").write_text("index,name\n1.0,b\n0.0,a\xa0a\n", "utf-8")
    assert read_labels(tmp_path / "labels.csv") == ["a a", "b"]
