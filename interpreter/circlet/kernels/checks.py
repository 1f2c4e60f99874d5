"""Checks that many kernels share. The runtime adds the operator to each message."""

import functools
from collections.abc import Collection

import numpy as np

from circlet.errors import DeclarationError, ModelError
from circlet.kernels.element_types import INDICES
from circlet.model import Shape
from circlet.runtime import Context, Tensor


def require(condition: object, message: str) -> None:
    if not condition:
        raise ModelError(message)


def require_type(tensor: Tensor, types: Collection[str]) -> None:
    if tensor.type not in types:
        raise DeclarationError(f"{tensor} is {tensor.type}, expected {' or '.join(types)}")


def require_same_type(first: Tensor, *others: Tensor) -> None:
    for other in others:
        if other.type != first.type:
            raise DeclarationError(f"{other} is {other.type}, expected {first.type} like {first}")


def require_rank(tensor: Tensor, *ranks: int) -> None:
    if tensor.rank not in ranks:
        expected = " or ".join(map(str, ranks))
        raise ModelError(f"{tensor} has shape {list(tensor.shape)}, expected rank {expected}")


def require_least_rank(tensor: Tensor, least: int) -> None:
    if tensor.rank < least:
        actual = f"has shape {list(tensor.shape)}" if tensor.rank else "is a scalar"
        raise ModelError(f"{tensor} {actual}, expected rank {least} or more")


def require_one_value(tensor: Tensor) -> None:
    if tensor.size != 1:
        raise ModelError(f"{tensor} has shape {list(tensor.shape)}, expected one value")


def require_shape(tensor: Tensor, shape: Shape) -> None:
    if tensor.shape != shape:
        raise ModelError(f"{tensor} has shape {list(tensor.shape)}, expected {list(shape)}")


def require_positive(**values: int) -> None:
    for name, value in values.items():
        if value < 1:
            raise DeclarationError(f"{name} is {value}, expected at least 1")


def normalize_axis(axis: int, rank: int) -> int:
    require(-rank <= axis < rank, f"axis {axis} is out of range for rank {rank}")
    return axis % rank


@functools.lru_cache(1024)
def broadcast_shape(*shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " and ".join(str(list(shape)) for shape in shapes)
        raise ModelError(f"the shapes {listed} do not broadcast") from None


def integers_of(context: Context, tensor: Tensor) -> list[int]:
    """The values of an index tensor that decides a shape, flattened."""
    require_type(tensor, INDICES)
    return context.value_of(tensor).ravel().tolist()


def shape_in(context: Context, tensor: Tensor) -> list[int]:
    """Counted first, since the product of a million lengths takes minutes."""
    context.settings.limits.check("rank", tensor.size, "the new shape has {} axes")
    return integers_of(context, tensor)


def integer_of(context: Context, tensor: Tensor) -> int:
    require_one_value(tensor)
    return integers_of(context, tensor)[0]
