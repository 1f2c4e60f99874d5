"""Runs a TFLite model in tflite-micro or LiteRT, for expected values.

`runs` is a list of input lists, fed one after another to one interpreter, so state carries over.
The result has a list of outputs for each. A peer runs in this process: a model that makes it abort
takes the process with it.
"""

import importlib
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np

from circlet_schema import objects as schema

Runs = Sequence[Sequence[np.ndarray]]

ARENA_SIZES = (1 << 20, 1 << 24, 1 << 28)


class PeerMissing(Exception):
    """The peer's package is not installed."""


class PeerRefused(Exception):
    """The peer will not run this model."""


def run_micro(model: bytes, runs: Runs) -> list[list[np.ndarray]]:
    runtime = _import_peer("tflite_micro.python.tflite_micro.runtime", "tflite-micro")
    output_count = schema.Model.GetRootAs(model).Subgraphs(0).OutputsLength()
    results = []
    try:
        interpreter = _open_micro(runtime, model)
        for inputs in runs:
            for position, value in enumerate(inputs):
                interpreter.set_input(np.array(value, order="C"), position)
            interpreter.invoke()
            results.append([np.array(interpreter.get_output(k)) for k in range(output_count)])
    except (RuntimeError, ValueError) as error:
        raise PeerRefused(f"tflite-micro: {error}") from error
    return results


def run_litert(model: bytes, runs: Runs, kernels: str = "BUILTIN_REF") -> list[list[np.ndarray]]:
    """`kernels` may also be BUILTIN_WITHOUT_DEFAULT_DELEGATES (optimised) or AUTO (XNNPACK)."""
    litert = _import_peer("ai_edge_litert.interpreter", "ai-edge-litert")
    try:
        interpreter = litert.Interpreter(
            model_content=model, experimental_op_resolver_type=litert.OpResolverType[kernels]
        )
        return [_invoke_litert(interpreter, inputs) for inputs in runs]
    except (RuntimeError, ValueError) as error:
        raise PeerRefused(f"LiteRT: {error}") from error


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


def _invoke_litert(interpreter: Any, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    feeds = list(zip(interpreter.get_input_details(), map(np.asarray, inputs), strict=True))
    for detail, value in feeds:
        if tuple(detail["shape"]) != value.shape:
            interpreter.resize_tensor_input(detail["index"], value.shape)
    interpreter.allocate_tensors()
    for detail, value in feeds:
        interpreter.set_tensor(detail["index"], value)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]
