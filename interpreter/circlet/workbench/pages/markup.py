"""HTML in which every string is text unless it was built here."""

import html

from circlet.data.formats.printable import printable


class Markup(str):
    """What `element` made. Any other string is escaped."""


def element(tag: str, *children: object, **attributes: object) -> Markup:
    """Write `class_` for "class" and `text_anchor` for "text-anchor"."""
    listed = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{_escape(value)}"'
        for name, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{tag}{listed}>{''.join(map(_escape, children))}</{tag}>")


def _escape(value: object) -> str:
    if isinstance(value, Markup):
        return value
    return html.escape(printable(f"{value:.6g}" if isinstance(value, float) else str(value)))
