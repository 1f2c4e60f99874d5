"""Names and numbers as C++ takes them."""

import math
import re

import numpy as np

C_TYPES = {"bool": "bool", "float32": "float", "float64": "double"} | {
    f"{sign}int{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)
}
_WIDTH = 96


def identifier(text: str) -> str:
    """Safe at the start of a symbol, a macro or a file's name."""
    words = "_".join(re.findall("[a-z0-9]+", text.lower()))[:48].rstrip("_")
    return words if words[:1].isalpha() else f"model_{words}".rstrip("_")


def comment(text: str) -> str:
    """Without anything that could end a comment, continue its line or form a trigraph."""
    return re.sub(r"[^A-Za-z0-9_ .,:;/-]", "_", text[:60])


def literal(value: np.generic) -> str:
    if value.dtype.kind == "f" and not math.isfinite(number := float(value.item())):
        return "NAN" if math.isnan(number) else "-INFINITY" if number < 0 else "INFINITY"
    if value.dtype.kind == "b":
        return str(value).lower()
    if value.dtype == np.int64 and value == np.iinfo(np.int64).min:
        return "INT64_MIN"  # its digits alone are too large
    return str(value) + {"float32": "f", "uint64": "u"}.get(value.dtype.name, "")


def initializer(items: list[str], indent: str = "") -> str:
    count = max(_WIDTH // (max(map(len, items), default=0) + 2), 1)
    rows = (", ".join(items[start : start + count]) for start in range(0, len(items), count))
    return "{\n" + "".join(f"{indent}  {row},\n" for row in rows) + indent + "}"
