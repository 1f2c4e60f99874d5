"""A model builder that also keeps the inputs to run it on, and saves all as a case folder."""

import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from circlet.data.formats.cases import Run, write_case
from circlet.model import load_model
from model_builder import ModelBuilder
from peers import run_litert, run_micro

RUNS = 2  # the second replays what the first recorded
MICRO, LITERT = "tflite-micro", "litert-ref"
PEERS = {MICRO: run_micro, LITERT: run_litert}
# In floats, these depend on the order of summation or on the exponential function.
INEXACT = {
    "AVERAGE_POOL_2D",
    "CONV_2D",
    "DEPTHWISE_CONV_2D",
    "FULLY_CONNECTED",
    "LOGISTIC",
    "SOFTMAX",
}


class Fixture(ModelBuilder):
    """`oracle` is a peer, or else says where the values given to `expect` come from."""

    def __init__(self, name: str, oracle: str) -> None:
        super().__init__(name)
        self.name, self.oracle = name, oracle
        self.rng = np.random.default_rng(zlib.crc32(name.encode()))
        self.values: dict[int, Sequence[np.ndarray]] = {}  # of each input, by run
        self.expected: list[Sequence[np.ndarray]] = []
        self.results: list[int] = []
        self.names: set[str] = set()

    def random(self, shape: Sequence[int], type: str) -> np.ndarray:
        if type == "string":
            return self.rng.choice([b"", b"a", b"circle", "\u00e9t\u00e9".encode()], shape)
        if type == "bool":
            return self.rng.random(shape) < 0.5
        if np.dtype(type).kind in "iu":
            return self.rng.integers(np.iinfo(type).min, np.iinfo(type).max, shape, type, True)
        real, imaginary = self.rng.normal(0, 2, (2, *shape))
        return (real + 1j * imaginary if "complex" in type else real).astype(type)

    def random_input(self, shape: Sequence[int], type: str, **details: Any) -> int:
        return self.given_input([self.random(shape, type) for _ in range(RUNS)], type, **details)

    def given_input(self, runs: Sequence[Any], type: str, **details: Any) -> int:
        values = [np.array(run, bytes if type == "string" else type) for run in runs]
        index = self.input(values[0].shape, type, **details)
        self.values[index] = values
        return index

    def add(
        self, name: str, inputs: Sequence, outputs: Sequence[int], *rest: str, **fields: Any
    ) -> None:
        """An operator whose results are outputs of the model."""
        self.operator(name, inputs, outputs, *rest, **fields)
        self.results += outputs

    def operator(self, name: str, *rest: Any, **fields: Any) -> None:
        self.names.add(name)
        super().operator(name, *rest, **fields)

    def expect(self, runs: Sequence[Sequence[np.ndarray]]) -> None:
        """The latest operator's outputs, by run."""
        self.expected += zip(*runs, strict=True)

    def save(self, root: Path, format: str) -> None:
        self.outputs(*self.results)
        inputs = list(zip(*self.values.values(), strict=True))
        if self.oracle in PEERS:
            outputs = PEERS[self.oracle](self.build("tflite"), inputs)
        else:
            outputs = list(zip(*self.expected, strict=True))
        tolerance = 1e-5 if self.names & INEXACT and outputs[0][0].dtype.kind == "f" else 0
        details = {"source": "tools/build_fixtures.py", "origin": "built", "oracle": self.oracle}
        details |= {"ops": sorted(self.names), "rtol": tolerance, "atol": tolerance}
        folder = root / self.name
        folder.mkdir(parents=True)
        write_case(folder, load_model(self.build(format)), list(map(Run, inputs, outputs)), details)
