import math
from xml.etree import ElementTree

import numpy as np
import pytest

from circlet.workbench.pages.charts import bar_chart, heat_map, line_chart
from circlet.workbench.pages.page import facts, heading, paragraph, table, write_page

HOSTILE = '"></title><script>&amp;\x1b\u202e\udc80'
SHOWN = r'"></title><script>&amp;\x1b\u202e\udc80'


def marks(chart, tag, *attributes):
    found = ElementTree.fromstring(chart).findall(f"g/{tag}")
    return [[float(mark.get(name)) for name in attributes] for mark in found]


@pytest.mark.parametrize(
    "part",
    [
        heading(HOSTILE),
        paragraph(HOSTILE),
        facts({HOSTILE: HOSTILE}),
        table([HOSTILE], [[HOSTILE]]),
        bar_chart([HOSTILE], [1], HOSTILE),
        line_chart([HOSTILE], [1], HOSTILE, HOSTILE, levels=[(HOSTILE, 2)]),
        heat_map([HOSTILE], np.array([[1]]), HOSTILE, HOSTILE),
    ],
    ids=range(7),
)
def test_names_stay_text(part, tmp_path):
    assert SHOWN in "".join(ElementTree.fromstring(part).itertext())
    write_page(tmp_path / "page.html", HOSTILE, [part])
    assert "<script" not in (tmp_path / "page.html").read_text("utf-8")


def test_bars_are_proportional_and_start_at_zero():
    values = [2, 4, -1, math.nan, math.inf]
    two, four, negative, missing, endless = marks(
        bar_chart("abcde", values, ""), "rect", "x", "width"
    )
    assert two[0] == four[0] == pytest.approx(sum(negative), abs=0.01)
    assert [two[1], four[1]] == pytest.approx([2 * negative[1], 4 * negative[1]], abs=0.01)
    assert missing[1] == 0
    assert four[1] <= endless[1] < 960


def test_line_rises_with_its_values():
    chart = line_chart("abcd", [0, 1, math.nan, 3], "", "")
    [zero], [one], [three] = marks(chart, "circle", "cy")
    assert zero - three == pytest.approx(3 * (zero - one), abs=0.01)
    assert zero > one


def test_heat_map_has_rows_downwards():
    chart = heat_map("ab", np.array([[3, 1], [0, 0]]), "true", "found")
    right, wrong = marks(chart, "rect", "x", "y", "opacity")
    assert (right[0] < wrong[0], right[1] == wrong[1], right[2] > wrong[2]) == (True, True, True)
    assert "true a, found b: 1" in chart


def test_charts_of_nothing():
    empty = bar_chart([], [], ""), line_chart([], [], "", ""), heat_map([], np.eye(0), "", "")
    assert [marks(chart, "title") for chart in empty] == [[], [], []]
