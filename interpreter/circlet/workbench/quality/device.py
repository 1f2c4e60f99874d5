"""A model's tensors against those that a device has dumped into a folder, or printed in a log."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from circlet.arguments import checked
from circlet.data.options import InputOptions
from circlet.data.shapes import fit_shape, long_axes
from circlet.data.sources import Source
from circlet.errors import InputError
from circlet.interpreter import Interpreter
from circlet.model import Model, Operator, Subgraph, TensorSpec
from circlet.model.checks import located
from circlet.model.flow import called_subgraphs
from circlet.values import dequantize
from circlet.workbench.conformance import check_tolerance, find_difference, float_slack
from circlet.workbench.entry_point import EntryPoint, keeping_state
from circlet.workbench.inputs import first_sample
from circlet.workbench.kinds import Kind
from circlet.workbench.quality.dumped_files import Dumped, Place, match_files, read_dumped
from circlet.workbench.quality.metrics import Errors, ErrorSums


@dataclass(frozen=True)
class DumpedTensor:
    name: str
    subgraph: int
    tensor: int
    file: str
    operator: str  # that writes it, or "input", "constant" or "variable"
    operator_index: int | None
    difference: str | None  # None if it agrees
    errors: Errors | None  # None if the shapes differ, or the run did not compute it


@dataclass(frozen=True)
class DeviceDiff:
    tensors: list[DumpedTensor]  # in the order in which they are computed
    first_difference: DumpedTensor | None

    def __repr__(self) -> str:
        first = (
            f"{self.first_difference.name!r} differs first" if self.first_difference else "equal"
        )
        return f"<DeviceDiff: {len(self.tensors)} tensors, {first}>"


@checked
def diff_device(
    net: Interpreter,
    folder: str | os.PathLike[str],
    inputs: Sequence[str | Source] = (),
    options: InputOptions | None = None,
    *,
    signature: str | None = None,
    seed: int | None = None,
    tolerance: float | None = None,
) -> DeviceDiff:
    """One run from the first state, on `inputs` as for `circlet run` or else on the folder's."""
    check_tolerance(tolerance)
    entry, model = EntryPoint(net, signature), net.model
    files = match_files(Path(folder), model, entry.subgraph)
    if inputs or seed is not None:
        arrays = first_sample(entry, inputs, options, seed)
    else:
        with located(os.fspath(folder)):
            own = _input_files(files, entry)
        arrays = list(map(_read_input, own, entry.inputs))
    with keeping_state(net):
        net.reset()
        values = entry.trace(arrays, list(files))
    tensors = [
        _compare(graph, spec, writer, values.get(place), files[place], tolerance)
        for graph, spec, writer in _in_order(model, entry.subgraph)
        if (place := (graph.index, spec.index)) in files
    ]
    return DeviceDiff(tensors, next((each for each in tensors if each.difference), None))


def _in_order(model: Model, start: int) -> Iterator[tuple[Subgraph, TensorSpec, Operator | None]]:
    """Every tensor once, with its writer. A callee's come before the results of its first call."""
    waiting = dict(enumerate(model.subgraphs))

    def walk(subgraph: int) -> Iterator[tuple[Subgraph, TensorSpec, Operator | None]]:
        if (graph := waiting.pop(subgraph, None)) is None:
            return
        writers = {index: operator for operator in graph.operators for index in operator.outputs}
        steady = [spec for spec in graph.tensors if not spec.is_variable]
        yield from ((graph, spec, None) for spec in steady if spec.index not in writers)
        for operator in graph.operators:
            for callee in called_subgraphs(operator):
                yield from walk(callee)
            outputs = (graph.tensors[index] for index in operator.outputs)
            yield from ((graph, spec, operator) for spec in outputs if not spec.is_variable)
        variables = (spec for spec in graph.tensors if spec.is_variable)
        yield from ((graph, spec, writers.get(spec.index)) for spec in variables)

    for subgraph in (start, *waiting):
        yield from walk(subgraph)


def _input_files(files: dict[Place, Dumped], entry: EntryPoint) -> list[Dumped]:
    places = [(entry.subgraph, spec.index) for spec in entry.inputs]
    for place, spec in zip(places, entry.inputs, strict=True):
        if place not in files:
            raise InputError(
                f"it lacks tensor {spec.index}, the input {spec.name!r}: "
                "add it, or give the inputs after the folder"
            )
    if files.keys() <= set(places):
        raise InputError("it holds only the inputs, so there is nothing to compare")
    return [files[place] for place in places]


def _read_input(path: Dumped, spec: TensorSpec) -> np.ndarray:
    array = read_dumped(path, spec)
    with located(str(path)):
        return array if array.ndim == len(spec.shape) else fit_shape(array.ravel(), spec)


def _compare(
    graph: Subgraph,
    spec: TensorSpec,
    writer: Operator | None,
    ours: np.ndarray | None,
    path: Dumped,
    tolerance: float | None,
) -> DumpedTensor:
    role = "input" if spec.index in graph.inputs else "variable" if spec.is_variable else "constant"
    operator, step = (writer.name, writer.index) if writer else (role, None)
    verdict = _judge(read_dumped(path, spec), ours, spec, tolerance)
    return DumpedTensor(spec.name, graph.index, spec.index, str(path), operator, step, *verdict)


def _judge(
    theirs: np.ndarray, ours: np.ndarray | None, spec: TensorSpec, tolerance: float | None
) -> tuple[str | None, Errors | None]:
    if ours is None:
        return "circlet's run did not come this way", None
    errors = None
    if long_axes(theirs.shape) in (long_axes(ours.shape), long_axes([ours.size])):
        theirs, sums = theirs.reshape(ours.shape), ErrorSums()
        reference, actual = (dequantize(each, spec)[np.newaxis] for each in (ours, theirs))
        sums.add(reference, actual, Kind.NUMBERS)
        errors = sums.errors()
    return find_difference(theirs, ours, 0, _tolerance(ours, tolerance)), errors


def _tolerance(values: np.ndarray, given: float | None) -> float:
    if values.dtype.kind not in "fc":
        return (given or 0) if values.dtype.kind in "iu" else 0
    return float_slack([values]) if given is None else given
