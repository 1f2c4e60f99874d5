"""Charts as inline SVG. Each mark names its label and value when pointed at."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from circlet.data.formats.printable import printable
from circlet.workbench.pages.markup import Markup, element

_WIDTH = 960
_LETTER_WIDTH = 8  # of a capital, so that names of operators fit
_ROW_HEIGHT = 20


def bar_chart(
    labels: Sequence[str], values: Sequence[float], unit: str, marked: Collection[int] = ()
) -> Markup:
    """A row for each label. `marked` are the positions that stand out."""
    left = _margin(labels, 36)
    axis = _Axis(values, left, _WIDTH - 110)
    height = _ROW_HEIGHT * len(labels)
    parts = [element("path", d=f"M{axis.place(0):.1f} 0V{height}", class_="grid")]
    for row, (label, value) in enumerate(zip(labels, values, strict=True)):
        top, shown = row * _ROW_HEIGHT, f"{_number(value)} {unit}"
        start, end = sorted([axis.place(0), axis.place(value)])
        style = "marked" if row in marked else "main"
        bar = element("rect", x=start, y=top + 3, width=end - start, height=14, class_=style)
        name = _text(_shorten(label, 36), left - 8, top + 14, "end")
        parts.append(_named(f"{label}: {shown}", name, bar, _text(shown, end + 6, top + 14)))
    return _picture(height, parts)


def line_chart(
    labels: Sequence[str],
    values: Sequence[float],
    x_title: str,
    y_title: str,
    marked: Collection[int] = (),
    levels: Sequence[tuple[str, float]] = (),
    ticks: Sequence[str] = (),
) -> Markup:
    """`ticks` name the positions, else 0, 1, ... `levels` are named lines. NaN is left out."""
    left, right, bottom = 80, _WIDTH - 20, 290
    axis = _Axis([*values, *(level for _, level in levels)], bottom, 40)
    across = np.linspace(left, right, 2 * len(values) + 1)[1::2]
    parts = [_text(y_title, 0, 14), _text(x_title, (left + right) / 2, bottom + 40, "middle")]
    for tick in axis.ticks:
        parts.append(element("path", d=f"M{left} {axis.place(tick):.1f}H{right}", class_="grid"))
        parts.append(_text(_number(tick), left - 8, axis.place(tick) + 4, "end"))
    for k in range(0, len(values), math.ceil(_round_step(len(values) / 20))):
        parts.append(_text(ticks[k] if ticks else str(k), across[k], bottom + 18, "middle"))
    for name, level in levels:
        path = f"M{left} {axis.place(level):.1f}H{right}"
        parts.append(element("path", d=path, stroke="currentColor", stroke_dasharray=4))
        parts.append(_text(name, right, axis.place(level) - 6, "end"))
    points = {k: (across[k], axis.place(y)) for k, y in enumerate(values) if not math.isnan(y)}
    corners = " ".join(f"{x:.1f},{y:.1f}" for x, y in points.values())
    parts.append(element("polyline", points=corners, class_="curve"))
    for k, (x, y) in points.items():
        style, radius = ("marked", 5) if k in marked else ("main", 3)
        dot = element("circle", cx=x, cy=y, r=radius, class_=style)
        parts.append(_named(f"{labels[k]}: {_number(values[k])}", dot))
    return _picture(bottom + 50, parts)


def heat_map(
    labels: Sequence[str], counts: np.ndarray, row_title: str, column_title: str
) -> Markup:
    """A square of counts, each shaded by its share of its row. Empty cells cost nothing."""
    size = min(44, 720 / max(len(labels), 1))
    side, margin = size * len(labels), _margin(labels, 22) + 24
    parts = [
        _text(column_title, margin + side / 2, 14, "middle"),
        _upright(_text(row_title, -margin - side / 2, 14, "middle")),
        element("rect", x=margin, y=margin, width=side, height=side, class_="grid"),
    ]
    for k in range(0, len(labels), math.ceil(13 / size)):
        name, middle = _shorten(labels[k], 22), margin + (k + 0.5) * size + 4
        parts += [_text(name, margin - 6, middle, "end"), _upright(_text(name, 6 - margin, middle))]
    totals = counts.sum(axis=1)
    for row, column in np.argwhere(counts).tolist():
        count, x, y = counts[row, column], margin + column * size, margin + row * size
        shade = 0.12 + 0.7 * count / totals[row]
        style = "main" if row == column else "marked"
        cell = [element("rect", x=x, y=y, width=size, height=size, class_=style, opacity=shade)]
        if size >= max(16, 7 * len(str(count))):
            cell.append(_text(str(count), x + size / 2, y + size / 2 + 4, "middle"))
        title = f"{row_title} {labels[row]}, {column_title} {labels[column]}: {count}"
        parts.append(_named(title, *cell))
    return _picture(margin + side + 2, parts)


class _Axis:
    """Spans zero and the finite values, between round numbers. Infinities lie at its ends."""

    def __init__(self, values: Sequence[float], start: float, end: float) -> None:
        finite = [0, *filter(math.isfinite, values)]
        step = _round_step((max(finite) - min(finite)) / 6)
        first = math.floor(min(finite) / step)
        last = max(math.ceil(max(finite) / step), first + 1)
        self.ticks = [k * step for k in range(first, last + 1)]
        self._ends = start, end

    def place(self, value: float) -> float:
        span = self.ticks[0], self.ticks[-1]
        return float(np.interp(0 if math.isnan(value) else value, span, self._ends))


def _round_step(least: float) -> float:
    """1, 2 or 5 times a power of ten."""
    if least < 1e-300:
        return 1
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= least)


def _number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"


def _shorten(label: str, limit: int) -> str:
    label = printable(label)
    return label if len(label) <= limit else f"{label[: limit - 1]}…"


def _margin(labels: Sequence[str], limit: int) -> int:
    return 16 + _LETTER_WIDTH * max((len(_shorten(label, limit)) for label in labels), default=0)


def _text(text: str, x: float, y: float, anchor: str | None = None) -> Markup:
    return element("text", text, x=x, y=y, text_anchor=anchor)


def _upright(part: Markup) -> Markup:
    return element("g", part, transform="rotate(-90)")


def _named(title: str, *parts: Markup) -> Markup:
    return element("g", element("title", title), *parts)


def _picture(height: float, parts: Sequence[Markup]) -> Markup:
    return element("svg", *parts, viewBox=f"0 0 {_WIDTH} {height:g}", width=_WIDTH, role="img")
