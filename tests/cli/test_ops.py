import json

from circlet.kernels import all_kernels
from circlet.runtime.support import REFUSED
from generate_operator_table import PAGE, render


def test_json(cli):
    listed = json.loads(cli("ops", "--json").stdout)
    assert [entry["name"] for entry in listed] == sorted(all_kernels())
    assert {"name": "FlexStringSplit", "types": ["string"]} in listed


def test_table_gives_reasons(cli, monkeypatch):
    monkeypatch.setitem(REFUSED, "TELEPORT", "it is [not] possible")
    rows = [line.split(None, 1) for line in cli("ops").stdout.splitlines()]
    assert ["FlexStringSplit", "string"] in rows
    assert ["TELEPORT", "it is [not] possible"] in rows


def test_the_page_of_operators_is_current():
    assert PAGE.read_text("utf-8") == render(), "run tools/generate_operator_table.py"
