import numpy as np
import pytest

from circlet.data.formats.features import find_features
from circlet.data.formats.tables import Table
from circlet.errors import InputError


def read_features(path, key="", lengths=(-1,), is_series=False):
    table = Table(path)
    return np.concatenate(list(table.blocks(find_features(table, key, lengths, is_series))))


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
    assert read_features(saved(text)).tolist() == [[1.5, -2], [3, 4.25]]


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
        ("NA,NA\n3,4\n", "line 1 has 'NA'"),
        ("1,2\n3,NaN\n", "line 2 has 'NaN'"),
        ("x\nabout 15\n3\n", "line 2 has 'about 15'"),
        ("a,b,c\n1,2,\n3,4,\n", "line 2 has no value under 'c'"),
        ("date,x\n2024-01-31,2\n2024-02-01,4\nTotal,6\n", "line 4 has 'Total' for a time"),
        (",x,y\n0,1,2\n1,3,4\nmean,2,3\n", "line 4 has 'mean' for a time or index"),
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
        read_features(saved(text))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_other_encoding(saved, encoding):
    with pytest.raises(InputError, match="UTF-8"):
        read_features(saved("1,2\n", encoding))


def test_large_integers_stay_exact(saved):
    assert read_features(saved(f"1,{2**64 - 1}")).tolist() == [[1, 2**64 - 1]]
    assert read_features(saved(f"-1,{2**63 - 1}")).dtype == np.int64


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
    assert read_features(saved(text)).tolist() == [[1], [2], [3]]


def lines(template, times=(0, 20, 41)):
    return "".join(template.format(time, *row) + "\n" for time, row in zip(times, XY, strict=True))


XY = [[1.5, -2], [3, 4.25], [0, 1]]


@pytest.mark.parametrize(
    "heading",
    [
        *("timestamp", "Time (s)", "time_ms", "TimeStamp", "Date", "elapsed seconds", "시간"),
        *("sensor_timestamp", "index", "ID", "sampleIndex", "Unnamed: 0", "label"),
    ],
)
def test_a_time_or_index_is_no_feature(saved, heading):
    assert read_features(saved(f"{heading},x,y\n" + lines("{},{},{}"))).tolist() == XY
    assert read_features(saved(f"x;y;{heading}\n" + lines("{1};{2};{0}"))).tolist() == XY


@pytest.mark.parametrize(
    "text",
    [
        "time,x,y\n" + lines("2024-01-31 12:00:{:02},{},{}"),
        "time,x,y\ns,g,g\n" + lines("{},{},{}"),
        "# time x y\n" + lines("{} {} {}"),
        "#time,x,y\n" + lines("{},{},{}"),
        ",time,x,y\n" + lines("{0},{0},{1},{2}"),
        "t,x,y\n" + lines("{},{},{}", [0.1, 0.2, 0.3]),
        "Unnamed: 0,0,1\n" + lines("{},{},{}"),
        "0,1,label\n" + lines("{1},{2},{0}"),
    ],
)
def test_other_forms_of_such_columns(saved, text):
    assert read_features(saved(text)).tolist() == XY


@pytest.mark.parametrize("heading", ["t", "heat index", "reaction_time", "index_x", "time_1"])
def test_features_with_like_headings_stay(saved, heading):
    table = saved(f"{heading},x,y\n" + lines("{},{},{}", [21, 19, 20]))
    assert read_features(table)[:, 0].tolist() == [21, 19, 20]


def test_a_column_in_doubt_is_asked_about(saved):
    table = saved("t,x,y\n" + lines("{},{},{}"))
    with pytest.raises(InputError, match=r"'t' may be a feature, or a time.*table\.csv:1-3"):
        read_features(table)
    assert read_features(table, "x,y").tolist() == read_features(table, "2-3").tolist() == XY
    assert read_features(table, "y, 1").tolist() == [[-2, 0], [4.25, 20], [1, 41]]
    with pytest.raises(InputError, match="only a time, index or label, 'time'"):
        read_features(saved("time\n1\n"))
    bare = saved("".join(f"{20 * k},{k % 2},7\n" for k in range(6)))
    with pytest.raises(InputError, match="first column rises evenly"):
        read_features(bare, lengths=(1, 2), is_series=True)
    assert read_features(bare, lengths=(1, 3), is_series=True).shape == (6, 3)


@pytest.mark.parametrize(
    ("text", "lengths", "expected"),
    [
        ("0,1,2\n0.5,1.0,2\n", (-1, 3), [[0.5, 1, 2]]),
        ("0,1,2\n7,4,5\n", (1, 3), [[7, 4, 5]]),
        ("0,1,2\n7,4,5\n", (2, 3), [[0, 1, 2], [7, 4, 5]]),
        ("0,1\n7,4\n5,6\n", (-1, 2, 2), [[7, 4], [5, 6]]),
        ("0\n0.5\n0.25\n", (2,), [[0.5], [0.25]]),
        ("0\n1\n2\n", (-1,), [[0], [1], [2]]),
        ("a,b,c\n0,1,2\n7,4,5\n", (-1, 3), [[0, 1, 2], [7, 4, 5]]),
        ("0.0,1.0,2.0\n0.5,1.0,2.0\n", (-1, 3), [[0, 1, 2], [0.5, 1, 2]]),
    ],
)
def test_the_header_of_pandas_is_decided(saved, text, lengths, expected):
    assert read_features(saved(text), lengths=lengths).tolist() == expected


@pytest.mark.parametrize("text", ["0,1,2\n3,4,5\n", "0,1\n0.5,0.87\n", "0\n512\n498\n"])
@pytest.mark.parametrize("details", [{"lengths": (-1,)}, {"lengths": (1, 3), "is_series": True}])
def test_or_else_it_is_refused(saved, text, details):
    with pytest.raises(InputError, match="line 1 may be values, or the header"):
        read_features(saved(text), **details)
