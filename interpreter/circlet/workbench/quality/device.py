"""A model's tensors against a folder of them that a device has dumped."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from circlet.errors import InputError
from circlet.files.arrays import read_npy
from circlet.files.datasets.folders import list_files
from circlet.files.raw import read_raw
from circlet.interpreter import Interpreter
from circlet.model import Subgraph, TensorSpec
from circlet.model.checks import located
from circlet.model.element_types import PACKED_BITS
from circlet.values import dequantize, to_type
from circlet.workbench.conformance import find_difference
from circlet.workbench.inputs import InputOptions, read_inputs
from circlet.workbench.quality.metrics import Errors, ErrorSums
from circlet.workbench.quality.passes import keeping_state
from circlet.workbench.quality.samples import long_axes
from circlet.workbench.shapes import fit_shape
from circlet.workbench.sources import Source, assign_inputs

logger = logging.getLogger("circlet.diff")

_FLOAT_TOLERANCE = 1e-4  # of a tensor's largest value: floats differ by the order of summation
_NUMBERED = re.compile(r"(?:tensor_?|t)?(\d{1,9})(?:[_-](.*))?", re.DOTALL)
_OTHER_SUBGRAPH = re.compile(r"subgraph_\d+")


@dataclass(frozen=True)
class DumpedTensor:
    name: str
    tensor: int
    file: str
    operator: str  # that writes it, or "input", "constant" or "variable"
    operator_index: int | None
    difference: str | None  # None if it agrees
    errors: Errors | None  # None if the shapes differ


@dataclass(frozen=True)
class DeviceDiff:
    tensors: list[DumpedTensor]  # in the order in which they are computed
    first_difference: DumpedTensor | None


def diff_device(
    net: Interpreter,
    folder: str | os.PathLike[str],
    inputs: Sequence[str | Source] = (),
    options: InputOptions | None = None,
    *,
    seed: int | None = None,
    tolerance: float | None = None,
) -> DeviceDiff:
    """One run from the first state, on `inputs` as for `circlet run` or else on the folder's."""
    if tolerance is not None and not 0 <= tolerance < np.inf:
        raise InputError(f"the tolerance is {tolerance}, expected a finite number from 0")
    graph = net.model.subgraphs[0]
    files = _match_files(Path(folder), graph)
    if inputs or seed is not None:
        options = (options or InputOptions()).for_model(net.model)
        arrays = read_inputs(assign_inputs(inputs, net.inputs, seed), net.inputs, options)
    else:
        arrays = [_dumped_input(files, spec, folder) for spec in net.inputs]
        if files.keys() <= set(graph.inputs):
            raise InputError(f"{folder}: it holds only the inputs, so there is nothing to compare")
    with keeping_state(net):
        net.reset()
        values = net.trace(*arrays, tensors=list(files))
    steps = {index: op.index for op in graph.operators for index in op.outputs}
    late = {spec.index: len(graph.operators) for spec in graph.tensors if spec.is_variable}
    order = sorted(files, key=lambda index: (late.get(index, steps.get(index, -1)), index))
    tensors = [
        _compare(graph, index, steps.get(index), values[index], files[index], tolerance)
        for index in order
    ]
    return DeviceDiff(tensors, next((each for each in tensors if each.difference), None))


def _match_files(folder: Path, graph: Subgraph) -> dict[int, Path]:
    names = _Names(graph)
    files: dict[int, Path] = {}
    strays = []
    for path in list_files(folder):
        relative = path.relative_to(folder)
        if path.suffix.lower() not in (".npy", ".bin", ".raw"):
            continue
        with located(str(path)):
            is_inner = _OTHER_SUBGRAPH.fullmatch(relative.parent.name)
            index = None if is_inner else names.find(relative.with_suffix("").as_posix())
        if index is None:
            strays.append(relative)
        elif files.setdefault(index, path) != path:
            raise InputError(f"{files[index]} and {path} are both tensor {index}")
    if not files:
        raise InputError(f"{folder}: it has no .npy or .bin file named by a tensor's index or name")
    if strays:
        logger.warning(
            "files that name no tensor of the main subgraph are left out: %d, such as %s",
            *(len(strays), strays[0]),
        )
    return files


class _Names:
    def __init__(self, graph: Subgraph) -> None:
        written = {*graph.inputs, *(index for op in graph.operators for index in op.outputs)}
        self._tensors = {
            spec.index: spec
            for spec in graph.tensors
            if (spec.index in written or spec.read or spec.is_variable) and spec.type != "resource"
        }
        self._by_letters = defaultdict(list)
        for spec in self._tensors.values():
            self._by_letters[_letters(spec.name)].append(spec)

    def find(self, stem: str) -> int | None:
        """File systems forbid some characters, so a name counts by its letters and digits."""
        alike = self._by_letters.get(_letters(stem) or "?", [])
        found = {spec.index for spec in [s for s in alike if s.name == stem] or alike}
        if (numbered := _NUMBERED.fullmatch(stem)) and int(numbered[1]) in self._tensors:
            spec, rest = self._tensors[int(numbered[1])], _letters(numbered[2] or "")
            name = _letters(spec.name) or "tensor"
            if numbered[2] is not None and name.startswith(rest):
                return spec.index
            if not found and rest:
                raise InputError(f"tensor {spec.index} has another name here: {spec.name!r}")
            if stem.isdecimal() or not found:
                found.add(spec.index)
        if len(found) > 1:
            raise InputError(f"it may be any of the tensors {sorted(found)}: name it INDEX_NAME")
        return next(iter(found), None)


def _letters(name: str) -> str:
    return re.sub("[^A-Za-z0-9]", "", name)


def _read(path: Path, spec: TensorSpec) -> np.ndarray:
    if path.suffix.lower() != ".npy":
        if spec.dtype == object or spec.type in (*PACKED_BITS, "bfloat16"):
            raise InputError(f"{path}: {spec.type} is not read from raw bytes; save it as .npy")
        return read_raw(path, spec.dtype)
    return to_type(read_npy(path), spec, str(path), ": a dump holds stored values")


def _dumped_input(files: dict[int, Path], spec: TensorSpec, folder: object) -> np.ndarray:
    if spec.index not in files:
        raise InputError(
            f"{folder}: it lacks tensor {spec.index}, the input {spec.name!r}: "
            "add it, or give the inputs after the folder"
        )
    array = _read(files[spec.index], spec)
    with located(str(files[spec.index])):
        return array if array.ndim == len(spec.shape) else fit_shape(array.ravel(), spec)


def _compare(
    graph: Subgraph,
    index: int,
    step: int | None,
    ours: np.ndarray,
    path: Path,
    tolerance: float | None,
) -> DumpedTensor:
    spec, errors = graph.tensors[index], None
    theirs = _read(path, spec)
    if long_axes(theirs.shape) in (long_axes(ours.shape), long_axes([ours.size])):
        theirs, sums = theirs.reshape(ours.shape), ErrorSums()
        reference, actual = (dequantize(each, spec)[np.newaxis] for each in (ours, theirs))
        sums.add(reference, actual, ranks=False)
        errors = sums.errors()
    difference = find_difference(theirs, ours, 0, _tolerance(ours, tolerance))
    role = "input" if index in graph.inputs else "variable" if spec.is_variable else "constant"
    writer = role if step is None else graph.operators[step].name
    return DumpedTensor(spec.name, index, str(path), writer, step, difference, errors)


def _tolerance(values: np.ndarray, given: float | None) -> float:
    if values.dtype.kind not in "fc":
        return (given or 0) if values.dtype.kind in "iu" else 0
    largest = np.abs(values[np.isfinite(values)]).max(initial=0)
    return _FLOAT_TOLERANCE * float(largest) if given is None else given
