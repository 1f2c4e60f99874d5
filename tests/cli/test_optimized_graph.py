import re
from textwrap import dedent

from locations import DIGITS, ROOT


def test_the_architecture_page_shows_what_is_printed(cli):
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    [shown] = re.findall(r"```text\n( *subgraph 0.*?) *```", page, re.DOTALL)
    assert cli("inspect", DIGITS / "digits.tflite", "--optimized").stdout == dedent(shown)


def test_it_is_no_part_of_the_report(cli):
    result = cli("inspect", DIGITS / "digits.tflite", "--optimized", "--json", status=2)
    assert "--optimized goes with no other option" in result.stderr
