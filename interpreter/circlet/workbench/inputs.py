"""From files to the values that a model's inputs store. Nothing is cast silently."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from circlet.errors import InputError
from circlet.files.arrays import read_npy
from circlet.model import TensorSpec
from circlet.values import dequantize, quantize, to_stored
from circlet.workbench.pictures import Normalization, read_picture

logger = logging.getLogger("circlet.inputs")


@dataclass(frozen=True)
class InputOptions:
    raw: bool = False  # arrays hold stored values, not real ones
    normalization: Normalization | None = None
    layout: str | None = None  # "nhwc" or "nchw", for a shape that may be either


def assign_inputs(arguments: Sequence[str], specs: Sequence[TensorSpec]) -> list[Path]:
    """A file for each input. `name=file` goes by name; the others fill the rest in order."""
    named: dict[int, Path] = {}
    unnamed = []
    for argument in arguments:
        position, path = _split_name(argument, specs)
        if position is None:
            unnamed.append(path)
        elif position in named:
            raise _mismatch(f"input {specs[position].name!r} is given twice", specs)
        else:
            named[position] = path
    rest = [position for position in range(len(specs)) if position not in named]
    if len(unnamed) > len(rest):
        raise _mismatch(f"got {len(arguments)} files, expected {len(specs)}", specs)
    if missing := rest[len(unnamed) :]:
        raise _mismatch(f"there is no file for input {specs[missing[0]].name!r}", specs)
    named.update(zip(rest, unnamed, strict=True))
    return [named[position] for position in range(len(specs))]


def read_inputs(
    paths: Sequence[Path], specs: Sequence[TensorSpec], options: InputOptions
) -> list[np.ndarray]:
    """What `Interpreter.run` takes."""
    readers = [_READERS.get(path.suffix.lower(), _read_picture) for path in paths]
    if (options.normalization or options.layout) and _read_picture not in readers:
        raise InputError("--range, --mean, --std and --layout are for pictures, and there is none")
    return [
        read(path, spec, options) for read, path, spec in zip(readers, paths, specs, strict=True)
    ]


def array_to_stored(array: np.ndarray, spec: TensorSpec, raw: bool) -> np.ndarray:
    """Floats are real values. Integers of a quantised input's own type are stored ones."""
    if spec.shape == (1, *array.shape):
        array = array[np.newaxis]
    if spec.quantization and raw and array.dtype.kind == "f":
        raise InputError(
            f"input {spec.name!r} is {array.dtype}, but with --raw it must be {spec.type} values"
        )
    if spec.quantization and not raw and array.dtype.kind in "biu":
        if array.dtype != spec.dtype:
            raise InputError(
                f"input {spec.name!r} is quantised {spec.type}, and {array.dtype} values may be "
                "real or stored: save real ones as floats, or give --raw for stored ones"
            )
        logger.info("input %r is %s already, so it is not quantised again", spec.name, spec.type)
    stored = _store(array, spec)
    _note_other_shape(stored, spec)
    return stored


def _read_array(path: Path, spec: TensorSpec, options: InputOptions) -> np.ndarray:
    return array_to_stored(read_npy(path), spec, options.raw)


def _read_picture(path: Path, spec: TensorSpec, options: InputOptions) -> np.ndarray:
    values = read_picture(path, spec, options.normalization, options.layout, options.raw)
    return _store(values, spec)


# By suffix. Pictures have many suffixes and are told by their content.
_READERS: Mapping[str, Callable[[Path, TensorSpec, InputOptions], np.ndarray]] = {
    ".npy": _read_array,
}


def _store(values: np.ndarray, spec: TensorSpec) -> np.ndarray:
    if spec.quantization is None or values.dtype.kind != "f":
        return to_stored(values, spec)
    stored = to_stored(quantize(values, spec), spec)
    scales, _ = spec.quantization.broadcast(stored.shape)
    if clamped := np.count_nonzero(np.abs(dequantize(stored, spec) - values) > 1.5 * scales):
        logger.warning(
            "%d of %d values lie outside what input %r can hold, and were clamped",
            *(clamped, stored.size, spec.name),
        )
    return stored


def _note_other_shape(array: np.ndarray, spec: TensorSpec) -> None:
    lengths = zip(spec.shape_signature, array.shape, strict=False)
    if any(declared not in (-1, actual) for declared, actual in lengths):
        logger.warning(
            "input %r has shape %s, though the model declares %s",
            *(spec.name, list(array.shape), list(spec.shape_signature)),
        )


def _split_name(argument: str, specs: Sequence[TensorSpec]) -> tuple[int | None, Path]:
    """Names and paths may both contain "=", so the model's own names are tried."""
    matches = [k for k, spec in enumerate(specs) if argument.startswith(f"{spec.name}=")]
    if not matches:
        name, separator, _ = argument.partition("=")
        if separator and not os.path.exists(argument):
            raise _mismatch(f"there is no input {name!r} and no file {argument!r}", specs)
        return None, Path(argument)
    position = max(matches, key=lambda k: len(specs[k].name))
    name = specs[position].name
    if sum(spec.name == name for spec in specs) > 1:
        raise _mismatch(f"several inputs are called {name!r}, so give them in order", specs)
    return position, Path(os.path.expanduser(argument[len(name) + 1 :]))  # the shell may not have


def _mismatch(problem: str, specs: Sequence[TensorSpec]) -> InputError:
    listed = ", ".join(f"{spec.name!r} {spec.type} {list(spec.shape_signature)}" for spec in specs)
    return InputError(f"{problem}; the model's inputs are: {listed or 'none'}")
