import numpy as np
import pytest

from circlet.errors import InputError
from circlet.files.tables import Table, read_table


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return tmp_path / "table.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2\n3,4.25\n",
        "\ufeff1.5,-2\r\n3,4.25",
        "1.5, -2\r3, 4.25\r",
        "1,5;-2\n3;4,25\n",
        "sep=;\n1.5;-2\n3;4.25\n",
        "1,5\t\u22122\n3\t4,25\n",
        '"1,5","-2"\n"3","4,25"\n',
        "  1.5   -2\n  3 425e-2 \n",
        "# x y\n1.5 -2\n3 4.25\n",
        "Run 7 of 9, left; right\n\nx,y\n1.5,-2,\n,,\n\n3,4.25,\n",
        ",x,y\n0,1.5,-2\n1,3,4.25\n",
        ",0,1\n0,1.5,-2\n1,3,4.25\n",
        '"x\n(in m)","y\n\n# 2"\n1.5,-2\n3,4.25\n',
        'A 5" screen\n1.5,-2\n3,4.25\n',
        ";;\n;1,5;-2\n;3;4,25\n",
    ],
)
def test_forms_of_one_table(saved, text):
    assert read_table(saved(text)).tolist() == [[1.5, -2], [3, 4.25]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no row of numbers"),
        ("x,y\n", "no row of numbers"),
        ("1,x\n3,4\n", "line 1 has 'x'"),
        ("1,2,3\n4,,6\n", "line 2 has an empty cell"),
        (",2,3\n4,5,6\n", "line 1 has an empty cell"),
        ("1,2\n\n3\n", "line 3 has 1 values, expected 2 as on line 1"),
        ("1,5;2\n1.234;4\n", "both points and commas"),
        ('"1,234",2\n3,4\n', "decimals or thousands"),
        ("x\nn/a\n3\n", "line 2 has 'n/a'"),
        ("#DIV/0!\n3\n", "line 1 has '#DIV/0!'"),
        ("x\nabout 1.5\n3\n", "line 2 has 'about 1.5'"),
        ('x\n1\n""\n3\n', "line 3 has an empty cell"),
        ("x\n1,5\n2,25\n", "one with a decimal comma"),
        ("1,5\n2,05\n", "one with a decimal comma"),
        ("x\n1\n\n3\n4\n", "line 3 is blank"),
        ("1\n2\n\n4\n", "line 3 is blank"),
        ('1,2\n"3,4\n5,6\n', "line 2 opens a quote"),
        ('1,2\n"3,4\n"5,6\n', "at line 2"),
        ("1,2\n3,4\nTotal,6\n", "line 3 has 'Total'"),
    ],
)
def test_refusals(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(text))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_other_encoding(saved, encoding):
    with pytest.raises(InputError, match="UTF-8"):
        read_table(saved("1,2\n", encoding))


def test_large_integers_stay_exact(saved):
    assert read_table(saved(f"1,{2**64 - 1}")).tolist() == [[1, 2**64 - 1]]
    assert read_table(saved(f"-1,{2**63 - 1}")).dtype == np.int64


def test_rows_with_a_text_column(saved):
    table = Table(saved("Flowers\nkind;x;y\nrose;1,5;2\n\niris;3;4\n"))
    rows = [
        (cells[0], [table.number(cell, line) for cell in cells[1:]]) for line, cells in table.rows()
    ]
    assert (table.headings, table.width) == (["kind", "x", "y"], 3)
    assert rows == [("rose", [1.5, 2]), ("iris", [3, 4])]


def test_line_breaks_in_quoted_cells(saved):
    table = Table(saved('x,note\n1,"a;\n\n""b"" 7,8"\n2,c\n3,"d\ne;f"\n'))
    rows = [(2, ["1", 'a;\n\n"b" 7,8']), (5, ["2", "c"]), (6, ["3", "d\ne;f"])]
    assert (table.headings, list(table.rows())) == (["x", "note"], rows)


@pytest.mark.parametrize("text", ["x\n\n1\n2\n# note\n3\n\n\n", "1\r\r\n2\r\r\n3\r\r\n"])
def test_blank_lines_that_hide_no_value(saved, text):
    assert read_table(saved(text)).tolist() == [[1], [2], [3]]


def test_a_row_that_may_be_a_header_is_reported(saved, caplog):
    assert read_table(saved("0,1,2\n3,4,5\n")).shape == (2, 3)
    assert "line 1 is read as numbers, not as a header" in caplog.text
