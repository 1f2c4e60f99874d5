"""A model's accuracy or error over a data set."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from circlet.arguments import checked
from circlet.data.datasets import open_arrays, open_data
from circlet.data.expected import real_expected
from circlet.data.feeds import Feed, feed_batch, feeds_of
from circlet.data.formats.columns import Samples
from circlet.data.options import InputOptions
from circlet.data.roles import Batch, DataSet, Keys, for_limit
from circlet.data.shapes import batched, long_axes
from circlet.data.sources import Source
from circlet.data.storing import add_up, judge
from circlet.errors import InputError
from circlet.interpreter import Interpreter
from circlet.model import TensorSpec
from circlet.units import Fit
from circlet.values import dequantize
from circlet.workbench.batch_runner import BatchRunner
from circlet.workbench.entry_point import EntryPoint
from circlet.workbench.kinds import Kind, tensor_kinds, with_labels
from circlet.workbench.progress import Report
from circlet.workbench.quality.classes import (
    Accuracy,
    Tally,
    check_order,
    choose_scores,
    number_classes,
)
from circlet.workbench.quality.metrics import Errors, ErrorSums


@dataclass(frozen=True)
class OutputErrors:
    name: str
    errors: Errors


@dataclass(frozen=True)
class Evaluation:
    samples: int
    used: dict[str, list[str]]  # what served as "inputs", "classes" and "expected"
    accuracy: Accuracy | None  # if the data has classes
    outputs: list[OutputErrors]  # those for which it has expected values
    classes_left_out: int  # those of the data that lie wholly beyond the limit


@checked
def evaluate(
    net: Interpreter,
    data: str | os.PathLike[str] | tuple[Any, Any] | Sequence[str | Source],
    options: InputOptions | None = None,
    *,
    keys: Keys | None = None,
    labels: Sequence[str] = (),
    output: str | int | None = None,
    limit: int | None = None,
    jobs: int = 1,
    dask: str | None = None,
    report: Report | None = None,
) -> Evaluation:
    """`data` is a data set's path, arrays `(X, y)`, or a list of inputs as for `run_files`.

    Runs each sample from the model's first state. `net` keeps the state that it had.
    """
    options = (options or InputOptions()).for_model(net.model)
    positions = _choose_outputs(net.outputs, output)
    specs = [net.outputs[position] for position in positions]
    found = for_limit(_open(data, net.inputs, specs, keys or Keys(), options), limit)
    if not found.classes and not found.expected:
        raise InputError(
            "there is nothing to hold the results against: name the classes with "
            "--classes or the expected outputs with --expected"
        )
    own, scored, names = tensor_kinds(net.model.subgraphs[0]), None, labels
    known = {spec: labels or options.embedded_labels(net.model, spec) for spec in specs}
    kinds = {spec.index: with_labels(own[spec.index], spec, known[spec]) for spec in specs}
    if found.classes:
        spec = specs[chosen := choose_scores(specs, kinds)]
        scored, labels = positions[chosen], known[spec]
        numbers, names = number_classes(found, found.classes, spec, kinds[spec.index], labels)
        found = replace(found, classes=numbers)
        if kinds[spec.index] is Kind.NUMBERS:
            kinds[spec.index] = Kind.SCORES
    feeds = feeds_of(found, net.inputs, options)
    measure = _Measure(net, feeds, [positions[k] for k in found.expected], scored, kinds)
    total = _Totals([ErrorSums() for _ in found.expected])
    samples = BatchRunner(limit, jobs, dask, report).run(measure, total.merge, found, [net])
    judge(total.fits)
    accuracy = None if scored is None else total.tally.accuracy(net.outputs[scored], names)
    if accuracy and names and not labels:
        check_order(accuracy)
    errors = zip(measure.compared, total.errors, strict=True)
    return Evaluation(
        samples,
        _used(found),
        accuracy,
        [OutputErrors(net.outputs[position].name, sums.errors()) for position, sums in errors],
        _count_classes(found) - sum(each.samples > 0 for each in accuracy.classes)
        if accuracy
        else 0,
    )


def _open(
    data: Any,
    inputs: Sequence[TensorSpec],
    outputs: Sequence[TensorSpec],
    keys: Keys,
    options: InputOptions,
) -> DataSet:
    if isinstance(data, str | os.PathLike):
        data = [data if isinstance(data, str) else Path(data)]
    if not inputs:
        raise InputError("the model has no input, so it takes no data set")
    if all(isinstance(item, str | Source) for item in data):
        return open_data(data, inputs, options, outputs=outputs, keys=keys)
    if len(data) != 2 or keys != Keys():
        raise InputError("arrays are given as a pair (X, y), and take no keys")
    return open_arrays(data[0], data[1], inputs, outputs, options)


def _count_classes(data: DataSet) -> int:
    batches = data.classes.batches(data.count) if data.classes else ()
    return sum(len(np.unique(batch)) for batch in batches)


def _choose_outputs(outputs: Sequence[TensorSpec], key: str | int | None) -> list[int]:
    everything = list(range(len(outputs)))
    named = [k for k in everything if outputs[k].name == key]
    chosen = everything if key is None else named or [k for k in everything if str(k) == str(key)]
    if not chosen or len(named) > 1:
        listed = ", ".join(f"{k} {spec.name!r}" for k, spec in enumerate(outputs))
        raise InputError(f"there is no single output {key!r}; the model's are: {listed or 'none'}")
    return chosen


def _used(data: DataSet) -> dict[str, list[str]]:
    return {
        "inputs": [column.name for column in data.inputs],
        "classes": [data.classes.name] if data.classes else [],
        "expected": [column.name for column in data.expected.values()],
    }


@dataclass
class _Totals:
    errors: list[ErrorSums]
    fits: list[Fit] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)

    def merge(self, other: "_Totals") -> None:
        self.fits = add_up(self.fits + other.fits)
        self.tally.merge(other.tally)
        for ours, theirs in zip(self.errors, other.errors, strict=True):
            ours.merge(theirs)


@dataclass(frozen=True)
class _Measure:
    net: Interpreter
    feeds: Sequence[Feed]
    compared: list[int]  # the outputs with expected values
    scored: int | None  # the output that tells the class
    kinds: Mapping[int, Kind]  # by tensor index

    def __call__(self, batch: Batch) -> _Totals:
        net, columns = self.net, iter(batch.columns[len(self.feeds) :])
        fed, fits = feed_batch(self.feeds, batch)
        results = EntryPoint(net).run_each([each.stored for each in fed])

        def real(position: int) -> Samples:
            stored, spec = results[position], net.outputs[position]
            if isinstance(stored, list):
                return [dequantize(array, spec) for array in stored]
            return dequantize(stored, batched(spec))

        totals = _Totals([self._compare(next(columns), real(k), k) for k in self.compared], fits)
        if self.scored is not None:
            spec, scores = net.outputs[self.scored], real(self.scored)
            if isinstance(scores, list):
                raise InputError(f"output {spec.name!r} changes its shape from sample to sample")
            totals.tally.add(scores, np.asarray(next(columns)), batch.names, spec)
        return totals

    def _compare(self, expected: Samples, actual: Samples, position: int) -> ErrorSums:
        spec, sums = self.net.outputs[position], ErrorSums()
        wanted = [real_expected(value, spec, self.feeds[0].options.raw) for value in expected]
        for ours, theirs in zip(actual, wanted, strict=True):
            if long_axes(np.shape(ours)) != long_axes(theirs.shape):
                raise InputError(
                    f"output {spec.name!r} has shape {list(np.shape(ours))}, "
                    f"but the expected values have {list(theirs.shape)}"
                )
        kind = self.kinds[spec.index]
        if isinstance(actual, np.ndarray):
            sums.add(np.stack([values.ravel() for values in wanted]), actual, kind)
        else:
            for ours, theirs in zip(actual, wanted, strict=True):
                sums.add(theirs[np.newaxis], ours[np.newaxis], kind)
        return sums
