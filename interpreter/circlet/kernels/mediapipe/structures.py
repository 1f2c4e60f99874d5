"""Options that are the bytes of one of LiteRT's C structures."""

import struct
from typing import NamedTuple

from circlet.errors import DeclarationError
from circlet.model import Operator

_PADDINGS = {1: "SAME", 2: "VALID"}
_ACTIVATIONS = dict(enumerate(("NONE", "RELU", "RELU_N1_TO_1", "RELU6")))


class PoolOptions(NamedTuple):
    padding: str
    strides: tuple[int, int]  # down and across
    taps: tuple[int, int]
    activation: str


def pool_options(operator: Operator) -> PoolOptions:
    """TfLitePoolParams."""
    width, height, activation = _numbers(operator, 6)[3:]
    padding, strides = padding_and_strides(operator)
    if min(width, height) < 1:
        raise DeclarationError(f"the filter is {[height, width]}, expected at least 1")
    return PoolOptions(
        padding, strides, (height, width), _named("activation", activation, _ACTIVATIONS)
    )


def padding_and_strides(operator: Operator) -> tuple[str, tuple[int, int]]:
    """How TfLitePoolParams and TfLiteTransposeConvParams both start."""
    padding, across, down = _numbers(operator, 3)
    if min(down, across) < 1:
        raise DeclarationError(f"the strides are {[down, across]}, expected at least 1")
    return _named("padding", padding, _PADDINGS), (down, across)


def _numbers(operator: Operator, count: int) -> tuple[int, ...]:
    if (size := len(operator.custom_options)) < 4 * count:
        raise DeclarationError(f"its options are {size} bytes, expected {4 * count} or more")
    return struct.unpack_from(f"<{count}i", operator.custom_options)


def _named(what: str, number: int, names: dict[int, str]) -> str:
    if number not in names:
        listed = ", ".join(f"{known} ({name})" for known, name in names.items())
        raise DeclarationError(f"the {what} is {number}, expected one of {listed}")
    return names[number]
