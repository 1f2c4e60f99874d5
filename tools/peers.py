"""Runs a TFLite model in tflite-micro or LiteRT, for expected values.

`runs` is a list of input lists, fed one after another to one interpreter, so state carries over.
The result has a list of outputs for each. A peer runs in this process: a model that makes it abort
takes the process with it. An emulated Python borrows the peers of the one that PEER_PYTHON names.
"""

import functools
import importlib
import os
import platform
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from child_python import ChildPython
from circlet_schema import objects as schema

Runs = Sequence[Sequence[np.ndarray]]
Runner = Callable[..., list[np.ndarray]]

ARENA_SIZES = (1 << 20, 1 << 24, 1 << 28)


class PeerMissing(Exception):
    """The peer's package is not installed."""


class PeerRefused(Exception):
    """The peer will not run this model."""


@functools.cache
def _lender(python: str) -> ChildPython:
    generated = str(Path(__file__).parents[1] / "generated")
    variables = {"PEER_PYTHON": "", "PYTHONEXECUTABLE": "", "PYTHONPATH": generated}
    return ChildPython("the peers' Python", variables, python)


def _borrowable(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def run(*arguments: Any, **keywords: Any) -> Any:
        if python := os.environ.get("PEER_PYTHON"):
            return _lender(python).call(functools.partial(run, **keywords), *arguments)
        return function(*arguments, **keywords)

    return run


@_borrowable
def run_micro(model: bytes, runs: Runs) -> list[list[np.ndarray]]:
    run = micro_runner(model)
    return [run(*(np.array(value, order="C") for value in inputs)) for inputs in runs]


@_borrowable
def run_litert(model: bytes, runs: Runs, kernels: str = "BUILTIN_REF") -> list[list[np.ndarray]]:
    """`kernels` may also be BUILTIN_WITHOUT_DEFAULT_DELEGATES (optimised) or AUTO (XNNPACK)."""
    interpreter = _open_litert(model, kernels, 1)
    arrays = [list(map(np.asarray, inputs)) for inputs in runs]
    return [_litert_for_shapes(interpreter, inputs)(*inputs) for inputs in arrays]


@_borrowable
def are_peers_on_x86() -> bool:
    return platform.machine() in ("x86_64", "AMD64")


def micro_runner(model: bytes) -> Runner:
    runtime = import_micro()
    outputs = range(schema.Model.GetRootAs(model).Subgraphs(0).OutputsLength())
    with _refusals("tflite-micro"):
        interpreter = _open_micro(runtime, model)

    def run(*inputs: np.ndarray) -> list[np.ndarray]:
        try:
            for position, value in enumerate(inputs):
                interpreter.set_input(value, position)
            interpreter.invoke()
        except (RuntimeError, ValueError) as error:  # not `_refusals`, which takes a microsecond
            raise PeerRefused(f"tflite-micro: {error}") from error
        return [np.array(interpreter.get_output(position)) for position in outputs]

    return run


def litert_runner(model: bytes, inputs: Sequence[np.ndarray], kernels: str, threads: int) -> Runner:
    """For the shapes of `inputs` alone, so that a timed run does nothing else."""
    return _litert_for_shapes(_open_litert(model, kernels, threads), inputs)


def import_micro() -> ModuleType:
    return _import_peer("tflite_micro.python.tflite_micro.runtime", "tflite-micro")


def import_litert() -> ModuleType:
    return _import_peer("ai_edge_litert.interpreter", "ai-edge-litert")


@contextmanager
def _refusals(peer: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError) as error:
        raise PeerRefused(f"{peer}: {error}") from error


def _import_peer(module: str, package: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise PeerMissing(f"{package} is not installed") from error


def _open_micro(runtime: ModuleType, model: bytes) -> Any:
    """Too small an arena fails with the same error as a refused model."""
    for size in ARENA_SIZES[:-1]:
        try:
            return runtime.Interpreter.from_bytes(model, arena_size=size)
        except RuntimeError:
            continue
    return runtime.Interpreter.from_bytes(model, arena_size=ARENA_SIZES[-1])


def _open_litert(model: bytes, kernels: str, threads: int) -> Any:
    litert = import_litert()
    resolver = litert.OpResolverType[kernels]
    with _refusals("LiteRT"):
        return litert.Interpreter(
            model_content=model, num_threads=threads, experimental_op_resolver_type=resolver
        )


def _litert_for_shapes(interpreter: Any, samples: Sequence[np.ndarray]) -> Runner:
    with _refusals("LiteRT"):
        for detail, value in zip(interpreter.get_input_details(), samples, strict=True):
            if tuple(detail["shape"]) != value.shape:
                interpreter.resize_tensor_input(detail["index"], value.shape)
        interpreter.allocate_tensors()
    sources = [detail["index"] for detail in interpreter.get_input_details()]
    results = [detail["index"] for detail in interpreter.get_output_details()]

    def run(*inputs: np.ndarray) -> list[np.ndarray]:
        try:
            for index, value in zip(sources, inputs, strict=False):
                interpreter.set_tensor(index, value)
            interpreter.invoke()
            return [interpreter.get_tensor(index) for index in results]
        except (RuntimeError, ValueError) as error:
            raise PeerRefused(f"LiteRT: {error}") from error

    return run
