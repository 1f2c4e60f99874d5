"""Each is both the built-in exception that LiteRT raises and a CircletError."""

import operator
from typing import Any

from circlet.errors import CircletError, InputError, UnsupportedError


class LiteRTValueError(CircletError, ValueError):
    """A bad model or argument, or a tensor that has no values to give."""


class LiteRTRuntimeError(CircletError, RuntimeError):
    """The model cannot be allocated, resized or run just now."""


class LiteRTTypeError(InputError, TypeError):
    """An argument is of the wrong Python type."""


class LiteRTAttributeError(InputError, AttributeError):
    """A signature's input is no array."""


class DelegateError(UnsupportedError, ValueError, OSError):
    """Scripts that fall back to the CPU catch either of these built-in types."""


def as_integer(value: Any, what: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise LiteRTTypeError(f"the {what} index is {value!r}, expected an integer") from None


def checked_index(value: Any, count: int, what: str) -> int:
    index = as_integer(value, what)
    if not 0 <= index < count:
        raise LiteRTValueError(f"there is no {what} {index}; the number of {what}s is {count}")
    return index
