"""Finds the arrays in C or C++ source, the form in which models and samples reach firmware."""

import re
from functools import lru_cache
from typing import NamedTuple

from circlet.errors import ModelError
from circlet.model.identify import FORMATS

_STRING = r'"(?:\\.|[^"\\\n])*+"'
# What is never closed matches too, so that no text is scanned twice.
_COMMENT_OR_LITERAL = re.compile(
    rf"//[^\n]*|/\*.*?(?:\*/|\Z)|(?P<literal>{_STRING}?|'(?:\\[^']{{1,4}}|[^'\\\n])')", re.DOTALL
)
_PARENTHESES = r"\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)"
_ATTRIBUTES = rf"(?:\s*+[A-Za-z_]\w*+(?:\s*+{_PARENTHESES})?){{0,8}}"
_DEFINITION = re.compile(
    rf"(?:\b(?P<name>[A-Za-z_]\w*+)(?:\s*+\[[^\][]*+\])++|>\s*+(?P<container>[A-Za-z_]\w*+))"
    rf'{_ATTRIBUTES}\s*+(?:=\s*+(?=[{{"])|(?={{))'
)
_STRINGS = re.compile(rf"(?:\s*+{_STRING})++", re.DOTALL)
_CAST = re.compile(r"\(\s*+[A-Za-z_][\w\s]*+\)")
_INTEGER = re.compile(r"([+-]?)\s*(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9]\d{0,30})[ul]{0,3}")
_FLOAT = re.compile(r"([+-]?(?:(?:\d+\.\d*|\.\d+)(?:e[+-]?\d+)?|\d+e[+-]?\d+))[fl]?")
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]+)|([0-7]{1,3})|(.))", re.DOTALL)
_ESCAPED = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


class Array(NamedTuple):
    name: str
    type: str  # the words before the name
    initializer: str  # a list in braces, or string literals
    is_closed: bool

    def numbers(self, count: int = -1) -> list[int | float]:
        """The first `count` of them, or all, flattened. A ValueError names what is no number."""
        if strings := _STRINGS.match(self.initializer.lstrip("{")):
            texts = re.findall(_STRING, strings[0], re.DOTALL)
            return [ord(each) for text in texts for each in _ESCAPE.sub(_unescape, text[1:-1])]
        flat = self.initializer.replace("{", " ").replace("}", " ")
        items = flat.split(",", count)[: None if count < 0 else count]
        return [_number(item) for item in map(str.strip, items) if item]


def find_arrays(source: str) -> list[Array]:
    text = source.replace("\\\r\n", "").replace("\\\n", "")
    text = _COMMENT_OR_LITERAL.sub(lambda match: match["literal"] or " ", text)
    arrays, position = [], 0
    while definition := _DEFINITION.search(text, position):
        start, name = definition.end(), definition["name"] or definition["container"]
        words = re.split(r"[;{}]|#[^\n]*", text[position : definition.start()])[-1]
        strings = _STRINGS.match(text, start + (text[start] == "{"))
        position = text.find(";", strings.end() if strings else start) + 1 or len(text)
        initializer = text[start:position].rstrip().removesuffix(";")
        is_closed = text[position - 1] == ";" or initializer.endswith("}")
        arrays.append(Array(name, words, initializer, is_closed))
    return arrays


def model_in_source(content: bytes) -> bytes | None:
    """The array that has a model's identifier. None if `content` defines no array at all."""
    # Latin-1 takes comments in any encoding, and leaves the bytes of a string as they are.
    arrays = [] if b"\0" in content else find_arrays(content.decode("latin-1"))
    if not arrays:
        return None
    models = [array for array in arrays if _identifier(array) in FORMATS]
    if len(models) != 1:
        names = ", ".join(array.name for array in (models or arrays)[:5])
        raise ModelError(
            f"the C source holds {len(models)} models ({names}), expected one"
            if models
            else f"none of the arrays in the C source ({names}) is a Circle or TFLite model"
        )
    [model] = models
    if not model.is_closed:
        raise ModelError(f"the file is truncated: the array {model.name} does not end")
    try:
        return _as_bytes(model.numbers())
    except ValueError as error:
        raise ModelError(f"cannot read the array {model.name}: {error}") from None


def _identifier(array: Array) -> bytes:
    try:
        return _as_bytes(array.numbers(8)[4:8])
    except ValueError:
        return b""


def _as_bytes(numbers: list[int | float]) -> bytes:
    for number in set(numbers):
        if not isinstance(number, int) or not -128 <= number <= 255:
            raise ValueError(f"{number} is no byte")
    return bytes([int(number) & 255 for number in numbers])


@lru_cache(1024)  # a model has 256 different ones
def _number(item: str) -> int | float:
    text = _CAST.sub("", item).strip().lower()
    if integer := _INTEGER.fullmatch(text):
        sign, digits = integer.groups()
        return int(sign + digits, 8 if digits[0] == "0" and digits.isdigit() else 0)
    if real := _FLOAT.fullmatch(text):
        return float(real[1])
    if text in ("nan", "infinity", "-infinity"):
        return float(text)
    if text in ("false", "true"):
        return int(text == "true")
    raise ValueError(f"{item[:40]!r} is no number")


def _unescape(escape: re.Match[str]) -> str:
    hexadecimal, octal, character = escape.groups()
    if character:
        return _ESCAPED.get(character, character)
    if (code := int(hexadecimal, 16) if hexadecimal else int(octal, 8)) > 255:
        raise ValueError(f"{escape[0][:40]} is no byte")
    return chr(code)
