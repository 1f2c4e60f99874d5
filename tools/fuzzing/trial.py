"""Loads and runs one model, as a caller would, and has its results judged."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from random import Random
from typing import Any, NamedTuple

import numpy as np

import circlet
from child_python import ChildDied, ChildPython
from circlet.model import Model, Shape, TensorSpec, load_model
from circlet.model.annotations import read_annotations, read_embedded_labels
from circlet.model.writer import write_model
from circlet.settings import DEFAULT_TARGET
from circlet.targets import TARGETS
from fuzzing.c_arrays import as_c_source
from fuzzing.jobs import Job, Results, run_capped, run_each, run_job
from fuzzing.judge import Disagreement, Judge
from fuzzing.mutations import other_number
from fuzzing.seeds import Seed

# Lowered, so that whatever they fail to stop meets one of the fuzzer's caps.
LIMITS = circlet.Limits(memory_bytes=2**26, work=2**28, loop_iterations=200)
_MOST_INPUT_VALUES = 1 << 20
_DRAWS_AT_RANDOM = re.compile("random|multinomial", re.IGNORECASE)
_TEXTS = (b"", b" ", b"a b  c", b"one,two", b"\0\xff", "\N{SNOWMAN} x".encode())


class Witnesses(NamedTuple):
    back_ends: Sequence[ChildPython] = ()
    release: ChildPython | None = None  # another circlet, whose integers must be the same


def try_model(seed: Seed, random: Random, witnesses: Witnesses, tally: Counter) -> str:
    """Gives "refused", "loaded" or "ran". Any failure but a CircletError is raised."""
    target = random.choice((*TARGETS, *[DEFAULT_TARGET] * 2))
    options = {"limits": LIMITS, "resizable": random.random() < 0.8, "target": target}
    if (net := _attempt(partial(circlet.Interpreter, **options), seed.content)) is None:
        return "refused"
    _attempt(_read_metadata, net.model)
    if not _are_small([spec.shape for spec in net.inputs]):
        return "loaded"
    usual = usual_inputs(net, seed, random)
    extreme = [_with_extremes(value, random) for value in usual]
    runs = [usual, usual, extreme, *_other_shapes(net, usual, random)]  # a second run is native
    results = run_each(net, runs)
    _attempt(random.choice(_DETOURS), net, usual, random)
    net.reset()
    again = run_each(net, runs[:1])
    if all(isinstance(result, str) for result in results):
        return "loaded"
    if not any(map(_DRAWS_AT_RANDOM.search, net.model.operator_names)):
        job = Job(net.model.content, options, runs)
        opinions = _opinions(net.model, job, results, random, witnesses)
        judge = Judge(job)
        for name, opinion in opinions:
            tally[f"judged {name}"] += judge.check(name, opinion)
        judge.check("the run after a reset", again)
        if witnesses.release and target == DEFAULT_TARGET:
            tally["judged the other release"] += _check_release(judge, job, witnesses.release)
        tally["needed noise"] += judge.needed_noise
        tally["had a run too fragile to judge"] += judge.was_fragile
    return "ran"


def _opinions(
    model: Model, job: Job, results: list[Results], random: Random, witnesses: Witnesses
) -> Iterator[tuple[str, list[Results]]]:
    yield "the optimised run", results
    if witnesses.back_ends:
        witness = random.choice(witnesses.back_ends)
        yield witness.name, witness.call(run_capped, job)
    if random.random() < 0.1:
        if load_model(as_c_source(job.content, random), LIMITS).content != job.content:
            raise Disagreement("a C array gives other bytes", "")
        if copy := _attempt(partial(write_model, model, metadata={"note": b"1"})):
            yield "the written copy", run_job(job._replace(content=copy))


def _check_release(judge: Judge, job: Job, release: ChildPython) -> bool:
    """Whether it had integers to compare. Its floats, refusals and crashes are its own affair."""
    runs = list(takewhile(lambda results: not isinstance(results, str), judge.expected))
    if not any(result.dtype.kind in "biu" for results in runs for result in results):
        return False
    try:
        theirs = release.call(run_capped, job._replace(options={}, runs=job.runs[: len(runs)]))
    except ChildDied:
        return False
    theirs = list(takewhile(lambda results: not isinstance(results, str), theirs))
    integers = [
        [own if own.dtype.kind in "fc" else other for own, other in zip(*pair, strict=True)]
        for pair in zip(runs, theirs, strict=False)
    ]
    return judge.check(release.name, integers)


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


def usual_inputs(net: circlet.Interpreter, seed: Seed, random: Random) -> list[np.ndarray]:
    return [_usual(spec, seed.hints.get(str(n)), random) for n, spec in enumerate(net.inputs)]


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


def _other_shapes(
    net: circlet.Interpreter, usual: Sequence[np.ndarray], random: Random
) -> Iterator[list[np.ndarray]]:
    old = random.choice([length for value in usual for length in value.shape] or [1])
    new = random.choice((0, 1, 2, 3, min(old, 32) + 1, 17))
    shapes = [
        tuple(new if n == old and random.random() < 0.9 else n for n in v.shape) for v in usual
    ]
    if _are_small(shapes) and random.random() < 0.5:
        yield [_fresh(spec, s, random) for spec, s in zip(net.inputs, shapes, strict=True)]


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


_DETOURS = (_trace, _predict, _other_entries)
