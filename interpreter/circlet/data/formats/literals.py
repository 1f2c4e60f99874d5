"""Samples written as JSON, or typed on the command line."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from circlet.data.formats.access import read_text, reading
from circlet.data.formats.tables import exact_array, is_number, parse_number
from circlet.errors import InputError

_NOT_FINITE = ("NaN", "Infinity", "-Infinity")  # as `--json` writes them


def read_json(path: Path) -> Any:
    with reading(path, "JSON"):
        return json.loads(read_text(path), object_pairs_hook=_without_repeats)


def is_typed(text: str) -> bool:
    """Whether an argument is meant as values: numbers, or a JSON list or string."""
    return text.lstrip().startswith(("[", '"')) or all(map(is_number, _words(text)))


def parse_typed(text: str) -> Any:
    """As JSON's reader would give it. Commas, semicolons and spaces all separate numbers."""
    bare = text.strip().removeprefix("[").removesuffix("]")
    if all(map(is_number, words := _words(bare))):
        if ";" in bare and "," in bare:
            raise InputError(
                f"{text!r} has both commas and semicolons; "
                "type decimal points, and rows as in [[1,2],[3,4]]"
            )
        return list(map(parse_number, words))
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"cannot read {text[:40]!r} as JSON: {error}") from None


def literal_array(value: Any, wants_strings: bool) -> np.ndarray:
    items = np.array(value, object)
    for place, item in enumerate(flat := items.reshape(-1)):
        if isinstance(item, list):
            raise InputError("its lists have different lengths or depths, expected an array")
        if not wants_strings and item in _NOT_FINITE:
            flat[place] = float(item)
        elif not isinstance(item, str if wants_strings else int | float):
            wanted = "a string in double quotes" if wants_strings else "a number"
            raise InputError(f"it has {json.dumps(item)[:40]}, expected {wanted}")
    return items if wants_strings else exact_array(items.tolist())


def _words(text: str) -> list[str]:
    return re.split(r"\s*[,;]\s*|\s+", text.strip().removesuffix(","))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"it has the key {key!r} {count} times")
    return dict(pairs)
