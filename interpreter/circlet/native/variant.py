"""Small values that select a routine, and name it in the cache."""

import functools
from typing import Any, dataclass_transform


@dataclass_transform(frozen_default=True)
class Variant:
    """Annotated names are fields, as in a frozen dataclass.

    Real dataclasses generate code when they are defined, which every process would wait for.
    """

    __slots__ = ("__dict__", "_hash")  # the fields are the dictionary, and nothing else is

    def __init__(self, *values: Any, **named: Any) -> None:
        kind: type = type(self)
        fields, own = _fields_of(kind), vars(self)
        own.update(zip(fields[: len(values)], values, strict=True))
        for name in fields[len(values) :]:
            own[name] = named.pop(name) if name in named else getattr(kind, name)
        if named:
            raise TypeError(f"{kind.__name__} has no field {', '.join(named)}")
        self._hash = hash((kind, *own.values()))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return self._hash


@functools.cache
def _fields_of(kind: type) -> list[str]:
    hints = [getattr(base, "__annotations__", {}).items() for base in reversed(kind.__mro__)]
    return list({name: 0 for own in hints for name, hint in own if "ClassVar" not in str(hint)})
