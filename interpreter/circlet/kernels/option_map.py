"""A custom operator's options or a Flex operator's attributes, which nothing has checked yet."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from circlet.errors import DeclarationError, UnsupportedError
from circlet.model import Operator, read_custom_options
from circlet.native.rounding import INT32_MAX

_FLOAT32_MAX = float(np.finfo(np.float32).max)


class OptionMap:
    """An option without a `default` must be there."""

    def __init__(self, operator: Operator) -> None:
        self._values = read_custom_options(operator.name, operator.custom_options)

    def __contains__(self, name: str) -> bool:
        return self._values.get(name) is not None

    def integer(
        self, name: str, least: int = 0, most: int = INT32_MAX, default: int | None = None
    ) -> int:
        return _integer(name, self._value(name, default), least, most)

    def real(self, name: str, default: float | None = None) -> float:
        """Rounded to float32, as the other runtimes read it."""
        value = _number(name, self._value(name, default))
        if math.isnan(value) or _FLOAT32_MAX < abs(value) < math.inf:
            raise DeclarationError(f"{name} is {value}, expected a float32 number")
        return float(np.float32(value))

    def flag(self, name: str, default: bool = False) -> bool:
        return bool(_number(name, self._value(name, default)))

    def integers(
        self,
        name: str,
        count: int | None = None,
        least: int = 0,
        default: Sequence[int] | None = None,
    ) -> tuple[int, ...]:
        values = self._value(name, default)
        if not isinstance(values, list | tuple) or count not in (None, len(values)):
            raise DeclarationError(f"{name} is {values!r:.40}, expected {count or 'some'} integers")
        return tuple(_integer(f"an item of {name}", value, least, INT32_MAX) for value in values)

    def choice(self, name: str, choices: Sequence[str], default: str | None = None) -> str:
        value = self._value(name, default)
        text = value.decode(errors="replace") if isinstance(value, bytes) else value
        if text not in choices:
            raise UnsupportedError(f"{name} is {text!r:.40}, expected {' or '.join(choices)}")
        return text

    def spatial(self, name: str, axes: int, default: int | None = None) -> tuple[int, ...]:
        """TensorFlow lists a window's size or step for the batch and the channels too."""
        everywhere = None if default is None else [default] * (axes + 2)
        batch, *values, channels = self.integers(name, axes + 2, 1, everywhere)
        if batch != 1 or channels != 1:
            listed = [batch, *values, channels]
            raise UnsupportedError(f"{name} is {listed}, expected 1 for the batch and the channels")
        return tuple(values)

    def _value(self, name: str, default: Any) -> Any:
        if name not in self and default is None:
            raise DeclarationError(f"the option {name} is missing; it has {sorted(self._values)}")
        return self._values[name] if name in self else default


def _number(name: str, value: Any) -> int | float:
    if not isinstance(value, int | float):
        raise DeclarationError(f"{name} is {value!r:.40}, expected a number")
    return value


def _integer(name: str, value: Any, least: int, most: int) -> int:
    if not least <= _number(name, value) <= most or value % 1:
        raise DeclarationError(f"{name} is {value}, expected an integer, {least} to {most}")
    return int(value)
