"""Tensors as firmware prints them: numbers in text, alone or in a serial log."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from circlet.data.formats.access import reading
from circlet.errors import InputError

TEXT_SUFFIXES = (".txt", ".log", ".csv")
_SEPARATORS = re.compile(r"[\s,;\[\]{}()]+")
_NUMBER = re.compile(r"[+-]?(0x[\da-f]+|(\d+\.?\d*|\.\d+)(e[+-]?\d+)?f?|nan|inf)", re.IGNORECASE)
_DECORATION = re.compile(
    r"^\d\d:\d\d:\d\d\.\d+ -> "  # Arduino's serial monitor
    r"|^(\x1b\[[\d;]*m)?[EWIDV] \(\d+\) [^:]*: "  # ESP-IDF
    r"|^\[[\d:.,]+\] <\w+> [^:]*: "  # Zephyr
    r"|\x1b\[[\d;]*m"  # colours
)


class Printout(NamedTuple):
    place: str  # the file, and in a log the line
    label: str
    words: list[str]

    def __str__(self) -> str:
        return self.place

    def numbers(self, dtype: np.dtype) -> np.ndarray:
        """Flat. Hexadecimal integers are bit patterns, so 0xff is an int8's -1."""
        for word in self.words:
            if not _NUMBER.fullmatch(word):
                raise InputError(f"{self.place}: {word[:40]!r} is no number")
        values = [_value(word.lower(), dtype, self.place) for word in self.words]
        return np.array(values, dtype=None if values else dtype)


def read_printout(path: Path) -> Printout:
    """A file of one tensor."""
    return Printout(str(path), "", _words(" ".join(_lines(path))))


def read_log(path: Path) -> list[Printout]:
    """Each `LABEL: ...` or `LABEL = ...`, with the lines of numbers that follow it."""
    found: list[Printout] = []
    is_open = False
    for number, line in enumerate(_lines(path), 1):
        label, _, values = line.replace("=", ":").rpartition(":")
        if label:
            found.append(Printout(f"{path}, line {number}", line[: len(label)].strip(), []))
        words = _words(values)
        is_open = bool(label) or (is_open and all(map(_NUMBER.fullmatch, words)))
        if is_open:
            found[-1].words.extend(words)
    return found


def _lines(path: Path) -> list[str]:
    """A serial line has noise at a reset."""
    with reading(path, "text"):
        text = path.read_text("utf-8-sig", "replace")
    return [_DECORATION.sub("", line) for line in text.split("\n")]


def _words(text: str) -> list[str]:
    return list(filter(None, _SEPARATORS.split(text)))


def _value(word: str, dtype: np.dtype, place: str) -> float:
    if "x" not in word:
        if dtype.kind not in "fc" and re.fullmatch(r"[+-]?\d{1,20}", word):
            return bool(int(word)) if dtype.kind == "b" else int(word)
        return float(word if word.endswith("inf") else word.removesuffix("f"))
    if dtype.kind not in "iub":
        raise InputError(f"{place}: {word} is hexadecimal, expected {dtype} values in decimal")
    value = int(word, 16)
    # printf widens a narrow integer to 32 bits.
    for bits in (8 * dtype.itemsize, 32) if dtype.kind == "i" else ():
        if 2 ** (bits - 1) <= value < 2**bits and bits >= 8 * dtype.itemsize:
            return value - 2**bits
    return bool(value) if dtype.kind == "b" else value
