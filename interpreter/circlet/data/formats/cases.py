"""Case folders: a model with inputs and expected outputs. docs/testing.md describes the format."""

import itertools
import json
import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from circlet.data.formats.access import is_draft, reading, whole_file
from circlet.data.formats.arrays import read_npz, write_npz
from circlet.data.formats.hdf5 import read_samples
from circlet.data.formats.literals import read_json
from circlet.errors import InputError
from circlet.model import Model
from circlet.model.package import file_in_zip
from circlet.settings import DEFAULT_TARGET, Limits
from circlet.targets import TARGETS, check_target

logger = logging.getLogger("circlet.data")

MODEL_NAMES = ("model.circle", "model.tflite")
_PACKAGE_DATA = ("metadata/tc/input.h5", "metadata/tc/expected.h5")
FILE_NAMES = (*MODEL_NAMES, "data.npz", "case.json", *_PACKAGE_DATA)

_PACKAGE_TOLERANCE = 0.001  # for floats, as in ONE's own test of a package


@dataclass(frozen=True)
class Case:
    model: Path
    inputs: list[list[np.ndarray]]  # by run, then by position
    outputs: list[list[np.ndarray]]
    relative_tolerance: float
    absolute_tolerances: list[float]  # by output
    expects_error: bool
    details: dict[str, Any]  # all of case.json

    @property
    def target(self) -> str:
        named = self.details.get("target", DEFAULT_TARGET)
        if get_close_matches(str(named).lower(), TARGETS):
            return check_target(named)
        # The key was free for notes in 0.1.0, and may well name a board or a class.
        logger.warning(
            "%s: the target %r is no runtime; using %s", self.model.parent, named, DEFAULT_TARGET
        )
        return DEFAULT_TARGET

    def __repr__(self) -> str:
        return f"<Case {str(self.model)!r}: {len(self.inputs)} runs>"


class CaseResult(NamedTuple):
    folder: Path
    failure: str | None  # None if it passed
    seconds: float


class Run(NamedTuple):
    """Stored values, in the model's order."""

    inputs: Sequence[np.ndarray]
    outputs: Sequence[np.ndarray]


def find_cases(roots: Iterable[Path]) -> list[Path]:
    """Every folder at or below the roots that has a case.json, or an nnpackage's test data.

    A root may also be a zipped nnpackage.
    """
    folders: dict[Path, Path] = {}
    for root in roots:
        if root.is_file() and root.suffix.lower() == ".zip":
            folders[root.resolve()] = root
            continue
        if not root.is_dir():
            raise InputError(f"{root}: it is not a folder, or an nnpackage's .zip")
        packages = (path.parents[1] for path in root.rglob("metadata/tc"))
        found = [*packages, *(path.parent for path in root.rglob("case.json"))]
        if not (found := sorted(folder for folder in found if not is_draft(folder))):
            raise InputError(
                f"{root}: no case found; a case is a folder with a case.json, "
                "or an nnpackage with metadata/tc"
            )
        folders |= {folder.resolve(): folder for folder in found}
    return list(folders.values())


def read_case(folder: Path) -> Case:
    if folder.is_file():
        return _read_zipped_package(folder)
    if (folder / "metadata/tc").exists() and not (folder / "case.json").exists():
        return _read_package(folder)
    models = [folder / name for name in MODEL_NAMES if (folder / name).is_file()]
    if len(models) != 1:
        raise InputError(f"expected one of {' and '.join(MODEL_NAMES)}, found {len(models)}")
    details = _read_details(folder / "case.json")
    inputs, outputs = _read_runs(folder / "data.npz", details["runs"])
    expects_error = details.get("expect") == "error"
    count = len(outputs[0]) if outputs else 0
    if not count and not expects_error:
        raise InputError("data.npz has no expected output, so the case would check nothing")
    tolerances = details.get("atol_per_output", [details["atol"]] * count)
    if not isinstance(tolerances, list) or len(tolerances) != count:
        raise InputError(f"atol_per_output is {tolerances!r}, expected a list of {count} numbers")
    for tolerance in (details["rtol"], *tolerances):
        if type(tolerance) not in (int, float) or not 0 <= tolerance < math.inf:
            raise InputError(f"a tolerance is {tolerance!r}, expected a finite number from 0")
    return Case(models[0], inputs, outputs, details["rtol"], tolerances, expects_error, details)


def write_case(folder: Path, model: Model, runs: Sequence[Run], details: dict[str, Any]) -> None:
    arrays = {
        f"r{number}_{side}{position}": array
        for number, run in enumerate(runs)
        for side, tensors in (("in", run.inputs), ("out", run.outputs))
        for position, array in enumerate(tensors)
    }
    write_npz(folder / "data.npz", arrays)
    with whole_file(folder / f"model.{model.format}") as file:
        file.write(model.content)
    with whole_file(folder / "case.json") as file:
        file.write(json.dumps({"runs": len(runs)} | details, indent=2).encode() + b"\n")


def _read_package(folder: Path) -> Case:
    inputs, outputs = (read_samples(folder / name) for name in _PACKAGE_DATA)
    if len(inputs) != len(outputs):
        raise InputError(f"metadata/tc has {len(inputs)} inputs, but {len(outputs)} results")
    tolerances = [_PACKAGE_TOLERANCE * (array.dtype.kind == "f") for array in outputs[0]]
    return Case(folder, inputs, outputs, 0, tolerances, False, {"runs": len(inputs)})


def _read_zipped_package(path: Path) -> Case:
    with reading(path, "a zipped nnpackage"), TemporaryDirectory() as folder:
        content = path.read_bytes()
        Path(folder, "metadata/tc").mkdir(parents=True)
        for name in _PACKAGE_DATA:
            Path(folder, name).write_bytes(file_in_zip(content, name, Limits()))
        try:
            return replace(_read_package(Path(folder)), model=path)
        except InputError as error:  # the copy's name would mean nothing to the user
            raise InputError(str(error).replace(folder, str(path))) from None


def _read_details(path: Path) -> dict[str, Any]:
    details = read_json(path)
    if not isinstance(details, dict):
        raise InputError(f"case.json holds a {type(details).__name__}, expected an object")
    details = {"runs": 1, "rtol": 0, "atol": 0} | details
    if type(details["runs"]) is not int or details["runs"] < 0:
        raise InputError(f"runs is {details['runs']!r}, expected a whole number")
    if details.get("expect", "error") != "error":
        raise InputError(f"expect is {details['expect']!r}, but its only value is 'error'")
    return details


def _read_runs(path: Path, runs: int) -> tuple[list[list[np.ndarray]], list[list[np.ndarray]]]:
    unused = read_npz(path)

    def take(prefix: str) -> list[np.ndarray]:
        keys = (f"{prefix}{position}" for position in itertools.count())
        return [unused.pop(key) for key in itertools.takewhile(unused.__contains__, keys)]

    inputs: list[list[np.ndarray]] = []
    outputs: list[list[np.ndarray]] = []
    for run in range(runs):
        inputs.append(take(f"r{run}_in"))
        outputs.append(take(f"r{run}_out"))
        if len(inputs[run]) != len(inputs[0]) or len(outputs[run]) != len(outputs[0]):
            raise InputError(f"runs is {runs}, but data.npz has other keys for run {run} than 0")
    if unused:
        raise InputError(f"data.npz has the key {min(unused)!r}, which none of {runs} runs uses")
    return inputs, outputs
