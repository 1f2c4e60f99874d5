"""Holds a public function's arguments to its annotations, so that a mistake is an InputError."""

import functools
import inspect
import reprlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, ParamSpec, TypeVar, Union, get_args, get_origin

import numpy as np

from circlet.errors import InputError

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
Class = TypeVar("Class", bound=type)

_ALSO_TAKEN: dict[Any, Any] = {bool: (Integral, np.bool_), int: Integral, float: Real, Any: object}
_LISTS = (Iterable, Sequence, tuple)


def checked(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        for name, value in signature.bind(*arguments, **keywords).arguments.items():
            wanted = signature.parameters[name].annotation
            if wanted is not signature.empty and not _suits(value, wanted):
                raise InputError(f"{name} is {reprlib.repr(value)}, expected {_describe(wanted)}")
        return function(*arguments, **keywords)

    return call


def checked_fields(cls: Class) -> Class:
    """For a dataclass."""
    cls.__init__ = checked(cls.__init__)  # type: ignore[misc]
    return cls


def check_positive(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and count < 1:
            raise InputError(f"the {name} is {count}, expected a whole number from 1")


def _suits(value: Any, wanted: Any) -> bool:
    kind, parts = get_origin(wanted) or wanted, get_args(wanted)
    if kind in (Union, UnionType):
        return any(_suits(value, part) for part in parts)
    if kind in _LISTS:
        if kind is tuple and isinstance(value, np.ndarray):
            value = value.tolist()
        if isinstance(value, str | bytes):  # it would be taken letter by letter
            return False
        if not isinstance(value, Iterable if kind is Iterable else Sequence):
            return False
        # Looking into an iterator would use it up.
        return not isinstance(value, Collection) or all(_suits(item, parts[0]) for item in value)
    if kind is Mapping and isinstance(value, Mapping):
        return all(all(map(_suits, entry, parts)) for entry in value.items())
    return isinstance(value, _ALSO_TAKEN.get(kind, kind))


def _describe(wanted: Any) -> str:
    kind, parts = get_origin(wanted) or wanted, get_args(wanted)
    if kind in (Union, UnionType):
        return " or ".join(map(_describe, parts))
    if kind in _LISTS:
        return "a list" if parts[0] is Any else f"a list of {_describe(parts[0])}"
    if kind is Mapping:
        return f"a dict from {_describe(parts[0])} to {_describe(parts[1])}"
    return "None" if kind is NoneType else kind.__name__
