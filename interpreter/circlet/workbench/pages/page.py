"""One self-contained HTML page, without scripts or anything to fetch. Charts are in `charts`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from circlet.data.formats.access import whole_file
from circlet.workbench.pages.markup import Markup, element

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --line: #8884; --main: #3b7dd8; --marked: #e06c2b }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
h1, p, dd, li { overflow-wrap: anywhere }
h1 { font-size: 1.5rem }
h2 { font-size: 1.15rem; margin: 2rem 0 .5rem }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .15rem 1.5rem }
dt { opacity: .7 }
dd { margin: 0 }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .6rem; border-bottom: 1px solid var(--line); text-align: left }
td { vertical-align: top }
.long { overflow-wrap: anywhere; min-width: 11rem }
.number { text-align: right; white-space: nowrap }
svg { font-size: 12px; fill: currentColor; max-width: 100%; height: auto }
.grid { stroke: var(--line); fill: none }
.main { fill: var(--main) }
.marked { fill: var(--marked) }
.curve { stroke: var(--main); stroke-width: 2; fill: none }
</style>
"""
_NUMBER = re.compile(r"([-+]?([\d,.]+(e[-+]?\d+)?|inf|nan) ?[%\w/]{0,6}|-)?")


def write_page(path: Path, title: str, parts: Iterable[Markup]) -> None:
    """The caller has checked that `path` is none of its inputs."""
    lines = [element("title", title), element("h1", title), *parts]
    with whole_file(path) as file:
        file.write((_HEAD + "\n".join(lines) + "\n</html>\n").encode())


def heading(text: str) -> Markup:
    return element("h2", text)


def paragraph(text: str) -> Markup:
    return element("p", text)


def facts(values: Mapping[str, object]) -> Markup:
    pairs = ((element("dt", name), element("dd", value)) for name, value in values.items())
    return element("dl", *(part for pair in pairs for part in pair))


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Markup:
    """Columns of numbers are set to the right."""
    rows = list(rows)
    styles = [_column_style([row[k] for row in rows]) for k in range(len(headings))]

    def line(tag: str, cells: Sequence[str]) -> Markup:
        styled = zip(cells, styles, strict=True)
        return element("tr", *(element(tag, cell, class_=style) for cell, style in styled))

    lines = [line("th", headings), *(line("td", row) for row in rows)]
    return element("div", element("table", *lines), class_="wide")


def _column_style(cells: Sequence[str]) -> str | None:
    if any(len(cell) > 30 for cell in cells):
        return "long"
    return "number" if any(cells) and all(map(_NUMBER.fullmatch, cells)) else None
