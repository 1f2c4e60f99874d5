"""What a heading says of its column: that it tells the time, counts rows or holds the answers."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

CLASS_NAMES = ("class", "classes", "label", "labels")

_STAMPS = {"timestamp", "timestamps", "datetime", "unixtime"}
_ORDERS = {"time", "date", "elapsed", "index", "idx", "id", "zeit", "zeitstempel", "datum"}
_ORDERS |= {"tiempo", "fecha", "horodatage", "시간", "时间", "時間", "時刻", "время"}
# Beside one of those they change nothing. Alone they may be a feature: t is a temperature too.
_QUALIFIERS = {"t", "ts", "stamp", "unix", "utc", "local", "epoch", "uptime", "tick", "ticks", "in"}
_QUALIFIERS |= {"s", "sec", "secs", "seconds", "ms", "msec", "millis", "milliseconds", "us", "μs"}
_QUALIFIERS |= {"micros", "microseconds", "ns", "nanos", "nanoseconds", "minute", "hour", "day"}
_QUALIFIERS |= {"sample", "row", "frame", "record", "step", "seq", "counter", "count", "number"}
_QUALIFIERS |= {"no", "nr", "num", "n", "i", "#"}


def names_order(heading: str) -> bool:
    """Whether it is plainly a time or an index, as `Time (s)` is and `heat index` is not."""
    words = _words(heading)
    if words & _STAMPS or re.fullmatch(r"Unnamed: \d+|level_0", heading):
        return True
    return bool(words & _ORDERS) and words <= _ORDERS | _QUALIFIERS


def may_name_order(heading: str) -> bool:
    words = _words(heading)
    is_numbered = any(word.isdecimal() for word in words)
    return bool(words) and not is_numbered and (words <= _QUALIFIERS or bool(words & _ORDERS))


def names_answer(heading: str) -> bool:
    return heading.lower() in (*CLASS_NAMES, "target", "targets")


def loosely(name: str) -> str:
    """Regardless of case, and of underscores for spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def rises(values: Sequence[float]) -> bool:
    return len(values) > 1 and bool((np.diff(values) >= 0).all()) and values[-1] > values[0]


def rises_evenly(values: Sequence[float]) -> bool:
    if len(values) < 3 or not rises(values) or not np.isfinite(values).all():
        return False
    steps = np.diff(values)
    return bool(np.allclose(steps, steps.mean(), rtol=0.01, atol=0))


def _words(heading: str) -> set[str]:
    """Without a unit in brackets."""
    bare = re.sub(r"[(\[][^()\[\]]*[)\]]", " ", heading)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", bare).casefold()
    return set(re.findall(r"[^\W\d_]+|\d+|^#$", spaced))
