"""Loads and runs one model, as a caller would."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from typing import Any

import numpy as np

import circlet
from circlet.model import Model, Shape, TensorSpec
from circlet.model.annotations import read_annotations, read_embedded_labels
from fuzzing.mutations import other_number

# Lowered, so that whatever they fail to stop meets one of the fuzzer's caps.
LIMITS = circlet.Limits(memory_bytes=2**26, work=2**28, loop_iterations=200)
_MOST_INPUT_VALUES = 1 << 20
_TEXTS = (b"", b" ", b"a b  c", b"one,two", b"\0\xff", "\N{SNOWMAN} x".encode())


def try_model(content: bytes, hints: dict[str, Any], random: Random) -> str:
    """Gives "refused", "loaded" or "ran". Any failure but a CircletError is raised."""
    load = partial(circlet.Interpreter, limits=LIMITS, resizable=random.random() < 0.8)
    if (net := _attempt(load, content)) is None:
        return "refused"
    _attempt(_read_metadata, net.model)
    if not _are_small([spec.shape for spec in net.inputs]):
        return "loaded"
    usual = [_usual(spec, hints.get(str(n)), random) for n, spec in enumerate(net.inputs)]
    results = [_attempt(net.run, *usual)]
    results.append(_attempt(net.run, *(_with_extremes(value, random) for value in usual)))
    _attempt(random.choice(_DETOURS), net, usual, random)
    net.reset()
    results.append(_attempt(net.run, *usual))
    return "loaded" if all(result is None for result in results) else "ran"


def _attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except circlet.CircletError as error:
        if isinstance(error.__context__, MemoryError):  # a limit should have come first
            raise error.__context__ from None
        return None


def _are_small(shapes: Sequence[Shape]) -> bool:
    are_countable = all(math.prod(filter(None, shape)) < 2**50 for shape in shapes)
    return are_countable and sum(map(math.prod, shapes)) <= _MOST_INPUT_VALUES


def _read_metadata(model: Model) -> None:
    for annotation in read_annotations(model).values():
        if annotation.label_file:
            read_embedded_labels(model, annotation.label_file)


def _usual(spec: TensorSpec, hint: Any, random: Random) -> np.ndarray:
    if hint is not None and spec.dtype.kind in "iu" and np.shape(hint) == spec.shape:
        return np.array(hint).astype(spec.dtype)
    return _fresh(spec, spec.shape, random)


def _fresh(spec: TensorSpec, shape: Shape, random: Random) -> np.ndarray:
    rng = np.random.default_rng(random.getrandbits(32))
    if spec.dtype == object:
        return np.asarray(rng.choice(np.array(_TEXTS, object), shape), object)
    if spec.dtype.kind in "fc":
        return np.asarray(rng.normal(size=shape), spec.dtype)
    is_sample = spec.dtype.name == spec.type and spec.type in ("int8", "uint8", "int16")
    return np.asarray(rng.integers(0, 1 << 16 if is_sample else 2, shape)).astype(spec.dtype)


def _with_extremes(value: np.ndarray, random: Random) -> np.ndarray:
    value = value.copy()
    if value.size and value.dtype != object and random.random() < 0.7:
        place = random.randrange(value.size)
        places = random.choice((place, place, slice(None)))
        value.flat[places] = other_number(value.flat[place], value.dtype, random)
    return value


def _other_shapes(net: circlet.Interpreter, usual: Sequence[np.ndarray], random: Random) -> None:
    old = random.choice([length for value in usual for length in value.shape] or [1])
    new = random.choice((0, 1, 2, 3, min(old, 32) + 1, 17))
    shapes = [
        tuple(new if n == old and random.random() < 0.9 else n for n in v.shape) for v in usual
    ]
    if _are_small(shapes):
        net.run(*(_fresh(spec, s, random) for spec, s in zip(net.inputs, shapes, strict=True)))


def _trace(net: circlet.Interpreter, usual: Sequence[np.ndarray], random: Random) -> None:
    net.trace(*usual)


def _predict(net: circlet.Interpreter, usual: Sequence[np.ndarray], random: Random) -> None:
    net.predict(*usual)


def _other_entries(net: circlet.Interpreter, usual: Sequence[np.ndarray], random: Random) -> None:
    net.restore_state(net.save_state())
    for signature in net.signatures.values():
        specs = signature.inputs
        if _are_small([spec.shape for spec in specs.values()]):
            signature.run(**{name: _fresh(s, s.shape, random) for name, s in specs.items()})


_DETOURS = (_other_shapes, _other_shapes, _other_shapes, _trace, _predict, _other_entries)
