"""Which file, array of an archive, or typed values go to which input."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from circlet.data.archives import Archive
from circlet.data.formats.c_arrays import c_array_keys
from circlet.data.formats.hdf5 import ONE_GROUP
from circlet.data.formats.literals import is_typed, read_json
from circlet.data.formats.suffixes import FORMATS, format_by_suffix
from circlet.errors import InputError
from circlet.model import TensorSpec


@dataclass(frozen=True)
class Typed:
    text: str
    kind = "typed"


@dataclass(frozen=True)
class Member:
    """One array of an archive or of a JSON object, or some columns of a table."""

    path: Path
    key: str

    def __fspath__(self) -> str:
        return str(self.path)


@dataclass(frozen=True)
class Prefixed:
    """Raw bytes as ONE's drivers read them: in the declared shape, whatever the file's suffix."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)


@dataclass(frozen=True)
class Random:
    seed: int
    kind = "random"


Source = Path | Typed | Member | Prefixed | Random

_KEYED = [end for end, kind in FORMATS.items() if kind in ("archive", "table", "json", "source")]
_MEMBER = re.compile(
    rf"(.+?(?:{'|'.join(map(re.escape, _KEYED))})):(.+)", re.IGNORECASE | re.DOTALL
)


def format_of(source: Source | str) -> str:
    if isinstance(source, Typed | Random | Prefixed):
        return "json" if isinstance(source, Typed) else "bytes"
    return format_by_suffix(source)


def assign_inputs(
    arguments: Sequence[str | Source], specs: Sequence[TensorSpec], seed: int | None = None
) -> list[Source]:
    """A source for each input. `name=file` goes by name; the others fill the rest in order.

    With a `seed`, the inputs that remain get random values.
    """
    if seed is not None and seed < 0:
        raise InputError(f"the seed is {seed}, expected a whole number from 0")
    named: dict[int, Source] = {}
    unnamed = []
    for position, source in (pair for item in arguments for pair in _expand(item, specs)):
        if position is None:
            unnamed.append(source)
        elif position in named:
            raise mismatch(f"input {specs[position].name!r} is given twice", specs)
        else:
            named[position] = source
    rest = [position for position in range(len(specs)) if position not in named]
    if len(unnamed) > len(rest):
        hint = " (for many samples, give their folder)"
        if isinstance(unnamed[-1], Typed):
            hint = " (type one input's numbers as 1,2,3)"
        elif len(specs) != 1:
            hint = ""
        raise mismatch(f"got {len(named) + len(unnamed)} files, expected {len(specs)}{hint}", specs)
    if (missing := rest[len(unnamed) :]) and seed is None:
        raise mismatch(f"there is no file for input {specs[missing[0]].name!r}", specs)
    named.update(zip(rest, unnamed, strict=False))
    return [named.get(position, Random(seed or 0)) for position in range(len(specs))]


def choose_member(path: Path, name: str) -> Path | Member:
    """Of an archive, the array that has the input's name, or else its only one."""
    if (keys := _keys(path)) is None:
        return path
    if name in keys or len(keys) == 1:
        return Member(path, name if name in keys else keys[0])
    raise InputError(f"{path}: it has {_listed(keys)}, but no {name!r}; choose with {path}:KEY")


def describe(source: Source) -> str:
    return os.fspath(source) if isinstance(source, os.PathLike) else f"the {source.kind} input"


def mismatch(problem: str, specs: Sequence[TensorSpec]) -> InputError:
    listed = ", ".join(f"{spec.name!r} {spec.type} {list(spec.shape_signature)}" for spec in specs)
    return InputError(f"{problem}; the model's inputs are: {listed or 'none'}")


def _expand(argument: str | Source, specs: Sequence[TensorSpec]) -> list[tuple[int | None, Source]]:
    position, source = (
        _split_name(argument, specs) if isinstance(argument, str) else (None, argument)
    )
    if not isinstance(source, Path):
        return [(position, source)]
    if position is not None:
        return [(position, choose_member(source, specs[position].name))]
    if (keys := _keys(source)) is None:
        return [(None, source)]
    if keys and {spec.name for spec in specs}.issuperset(keys):
        return [(_position(key, specs), Member(source, key)) for key in keys]
    if in_order := keys if len(keys) == 1 else _numbered(keys):
        return [(None, Member(source, key)) for key in in_order]
    problem = f"{source} has {_listed(keys)}, expected the inputs' names; choose with {source}:KEY"
    raise mismatch(problem, specs)


def _keys(path: Path) -> list[str] | None:
    """None unless the file holds arrays by name."""
    match format_of(path):
        case "archive":
            return list(Archive(path).columns)
        case "source":
            return c_array_keys(path)
        case "json" if isinstance(value := read_json(path), dict):
            return list(value)
    return None


def _numbered(keys: Sequence[str]) -> list[str]:
    """In order, if they are those that `np.savez`, `-o` or ONE gives to arrays without names."""
    stems = ("arr_", "output_", f"{ONE_GROUP}/")
    choices = ([f"{stem}{k}" for k in range(len(keys))] for stem in stems)
    return next((numbered for numbered in choices if set(numbered) == set(keys)), [])


def _listed(keys: Sequence[str]) -> str:
    return f"the keys {list(keys[:20])}" + (f" and {len(keys) - 20} more" if keys[20:] else "")


def _split_name(argument: str, specs: Sequence[TensorSpec]) -> tuple[int | None, Source]:
    """Names and paths may both contain "=", so the model's own names are tried."""
    if names := [spec.name for spec in specs if argument.startswith(f"{spec.name}=")]:
        name = max(names, key=len)
        value = os.path.expanduser(argument[len(name) + 1 :])  # the shell may not have
        return _position(name, specs), _source(value)
    source = _source(argument)
    name, separator, _ = argument.partition("=")
    if separator and isinstance(source, os.PathLike) and not os.path.exists(source):
        raise mismatch(f"there is no input {name!r} and no file {argument!r}", specs)
    return None, source


def _position(name: str, specs: Sequence[TensorSpec]) -> int:
    names = [spec.name for spec in specs]
    if names.count(name) > 1:
        raise mismatch(f"several inputs are called {name!r}, so give them in order", specs)
    return names.index(name)


def _source(text: str) -> Source:
    if not os.path.exists(text):
        if is_typed(text):
            return Typed(text.strip())
        member = _MEMBER.fullmatch(text)
        return Member(Path(member[1]), member[2]) if member else Path(text)
    if os.path.isdir(text) and is_typed(text):
        return Typed(text)
    if is_typed(text) and not text.startswith(("[", '"')):
        raise InputError(f"{text} is both a number and a file: write [{text}] or ./{text}")
    return Path(text)
