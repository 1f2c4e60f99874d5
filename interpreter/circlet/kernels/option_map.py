"""The options of a custom operator: a FlexBuffer map, whose values nothing has checked yet."""

import math
from typing import Any

import numpy as np

from circlet.errors import DeclarationError
from circlet.model import Operator, read_flexbuffer_map
from circlet.native.rounding import INT32_MAX

_FLOAT32_MAX = float(np.finfo(np.float32).max)


class OptionMap:
    """An option without a `default` must be there."""

    def __init__(self, operator: Operator) -> None:
        self._values = read_flexbuffer_map(operator.custom_options)

    def integer(
        self, name: str, least: int = 0, most: int = INT32_MAX, default: int | None = None
    ) -> int:
        value = self._number(name, default)
        if not least <= value <= most or value % 1:
            raise DeclarationError(f"{name} is {value}, expected an integer, {least} to {most}")
        return int(value)

    def real(self, name: str, default: float | None = None) -> float:
        """Rounded to float32, as the other runtimes read it."""
        value = self._number(name, default)
        if math.isnan(value) or _FLOAT32_MAX < abs(value) < math.inf:
            raise DeclarationError(f"{name} is {value}, expected a float32 number")
        return float(np.float32(value))

    def flag(self, name: str) -> bool:
        return bool(self._number(name, False))

    def _number(self, name: str, default: Any) -> int | float:
        value = default if self._values.get(name) is None else self._values[name]
        if value is None:
            raise DeclarationError(f"the option {name} is missing; it has {sorted(self._values)}")
        if not isinstance(value, int | float):
            raise DeclarationError(f"{name} is {value!r:.40}, expected a number")
        return value
