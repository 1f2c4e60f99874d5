"""A model's accuracy or error over a data set."""

import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from circlet.arguments import checked
from circlet.data.datasets import open_arrays, open_data
from circlet.data.feeds import Feed, feed_batch, feeds_of
from circlet.data.formats.columns import Column, Samples
from circlet.data.options import InputOptions
from circlet.data.roles import Batch, DataSet, Keys, for_limit
from circlet.data.shapes import batched, long_axes
from circlet.data.sources import Source
from circlet.data.storing import add_up, judge, real_expected
from circlet.errors import InputError
from circlet.interpreter import Interpreter
from circlet.model import TensorSpec
from circlet.units import Fit
from circlet.values import dequantize
from circlet.workbench.batch_runner import BatchRunner
from circlet.workbench.entry_point import EntryPoint
from circlet.workbench.kinds import Kind, tensor_kinds, with_labels
from circlet.workbench.progress import Report
from circlet.workbench.quality.anomalies import (
    Anomalies,
    number_anomalies,
    reconstruction_errors,
    reconstructs,
    summarize_anomalies,
)
from circlet.workbench.quality.classes import (
    Accuracy,
    Tally,
    check_order,
    choose_scores,
    number_classes,
)
from circlet.workbench.quality.metrics import Errors, ErrorSums
from circlet.workbench.quality.segmentation import Pairs, Segmentation, count_pairs, summarize_masks
from circlet.workbench.vision import Segmenter, find_segmenter

_MOST_LOGITS_OF_TWO = 3  # in a longer row, the classes 0 and 1 would cover only the lower half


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
    segmentation: Segmentation | None = None  # if it has masks
    anomalies: Anomalies | None = None  # for an autoencoder, in place of the accuracy

    @property
    def figures(self) -> dict[str, float]:
        """Those from 0 to 1, of which more is better: "accuracy", "iou" and "auc"."""
        figures = {"accuracy": self.accuracy.top1} if self.accuracy else {}
        if masks := self.segmentation:
            figures |= {"accuracy": masks.pixel_accuracy, "iou": masks.mean_iou}
        return figures | ({"auc": self.anomalies.auc} if self.anomalies else {})

    def __repr__(self) -> str:
        errors = {f"MAE of {each.name!r}": each.errors.mae for each in self.outputs[:3]}
        shown = [f", {k} {v:.4g}" for k, v in (self.figures | errors).items() if v is not None]
        return f"<Evaluation: {self.samples:,} samples{''.join(shown)}>"


@checked
def evaluate(
    net: Interpreter,
    data: str | os.PathLike[str] | Sequence[Any],
    options: InputOptions | None = None,
    *,
    keys: Keys | None = None,
    labels: Sequence[str] = (),
    output: str | int | None = None,
    anomalies: bool = False,
    limit: int | None = None,
    jobs: int = 1,
    dask: str | None = None,
    report: Report | None = None,
) -> Evaluation:
    """`data` is a data set's path, arrays `(X, y)`, or a list of inputs as for `run_files`.

    Runs each sample from the model's first state. `net` keeps the state that it had.
    """
    options = (options or InputOptions()).for_model(net.model)
    specs = {k: net.outputs[k] for k in _choose_outputs(net.outputs, output)}
    found = for_limit(_open(data, net.inputs, [*specs.values()], keys or Keys(), options), limit)
    if not (found.classes or found.expected or found.masks):
        raise InputError(
            "there is nothing to hold the results against: name the classes with --classes, "
            "the expected outputs with --expected, or a segmenter's masks with --masks"
        )
    known = {k: labels or options.embedded_labels(net.model, spec) for k, spec in specs.items()}
    own = tensor_kinds(net.model.subgraphs[0])
    kinds = {spec.index: with_labels(own[spec.index], spec, known[k]) for k, spec in specs.items()}
    compared = [list(specs)[k] for k in found.expected]
    measure, names = _Measure(net, feeds_of(found, net.inputs, options), compared, kinds), labels
    if found.masks:
        measure.segmenter = find_segmenter(EntryPoint(net), known, is_told=True)
    elif found_anomalies := _find_anomalies(net, found, specs, kinds, labels, anomalies):
        measure.reconstructed, classes = found_anomalies
        found = replace(found, classes=classes)
    elif found.classes:
        k = measure.scored = list(specs)[choose_scores([*specs.values()], kinds)]
        kind = kinds[specs[k].index]
        classes, names = number_classes(found, found.classes, specs[k], kind, known[k])
        found = replace(found, classes=classes)
        kinds[specs[k].index] = Kind.SCORES if kind is Kind.NUMBERS else kind
    total = _Totals([ErrorSums() for _ in compared])
    samples = BatchRunner(limit, jobs, dask, report).run(measure, total.merge, found, [net])
    judge(total.fits)
    return _summarize(measure, total, found, samples, known, names)


def _find_anomalies(
    net: Interpreter,
    data: DataSet,
    specs: Mapping[int, TensorSpec],
    kinds: Mapping[int, Kind],
    labels: Sequence[str],
    is_told: bool,
) -> tuple[int, Column] | None:
    """The output that rebuilds the input, and which samples are anomalies."""

    def is_no_row_of_scores(spec: TensorSpec) -> bool:
        return kinds[spec.index] is Kind.NUMBERS and math.prod(spec.shape) > _MOST_LOGITS_OF_TWO

    found = [k for k, spec in specs.items() if reconstructs(net.inputs, spec)]
    if len(found) == 1 and (is_told or (len(specs) == 1 and is_no_row_of_scores(*specs.values()))):
        if data.classes and (classes := number_anomalies(data.classes, labels)):
            return found[0], classes
        if is_told:
            raise InputError(
                "the classes must be 0 for normal and 1 for an anomaly, or names of which one is "
                "'normal' or the first of two --labels"
            )
    if is_told:
        raise InputError(f"--anomalies needs one output of the input's shape, not {len(found)}")
    return None


def _summarize(
    measure: "_Measure",
    total: "_Totals",
    data: DataSet,
    samples: int,
    labels: Mapping[int, Sequence[str]],
    names: Sequence[str],
) -> Evaluation:
    specs = measure.net.outputs
    pairs = zip(measure.compared, total.errors, strict=True)
    errors = [OutputErrors(specs[k].name, sums.errors()) for k, sums in pairs]
    result = Evaluation(samples, _used(data), None, errors, 0)
    if segmenter := measure.segmenter:
        k = segmenter.position
        return replace(result, segmentation=summarize_masks(total.pixels, specs[k].name, labels[k]))
    if data.classes is None:
        return result
    classes = np.asarray(next(data.classes.batches(data.classes.count)))
    if measure.scored is None:
        scores, name = np.array(total.rebuilt), specs[measure.reconstructed or 0].name
        found = summarize_anomalies(scores, classes[:samples], data.recordings, name)
        return replace(result, anomalies=found)
    accuracy = total.tally.accuracy(specs[measure.scored], names)
    if names and not labels[measure.scored]:
        check_order(accuracy)
    left_out = len(np.unique(classes)) - sum(each.samples > 0 for each in accuracy.classes)
    return replace(result, accuracy=accuracy, classes_left_out=left_out)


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
        "classes": [column.name for column in (data.classes, data.masks) if column],
        "expected": [column.name for column in data.expected.values()],
    }


@dataclass
class _Totals:
    errors: list[ErrorSums]
    fits: list[Fit] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)
    pixels: Pairs = field(default_factory=Counter)
    rebuilt: list[float] = field(default_factory=list)  # each sample's reconstruction error

    def merge(self, other: "_Totals") -> None:
        self.fits = add_up(self.fits + other.fits)
        self.tally.merge(other.tally)
        self.pixels.update(other.pixels)
        self.rebuilt += other.rebuilt
        for ours, theirs in zip(self.errors, other.errors, strict=True):
            ours.merge(theirs)


@dataclass
class _Measure:
    net: Interpreter
    feeds: Sequence[Feed]
    compared: list[int]  # the outputs with expected values
    kinds: Mapping[int, Kind]  # by tensor index
    scored: int | None = None  # the output that tells the class
    reconstructed: int | None = None
    segmenter: Segmenter | None = None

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
        if (k := self.reconstructed) is not None:
            totals.rebuilt = reconstruction_errors(fed[0].real, real(k), net.outputs[k])
        if segmenter := self.segmenter:
            for values, path in zip(real(segmenter.position), batch.columns[-1], strict=True):
                totals.pixels += count_pairs(segmenter.masks(values)[0], path, segmenter.classes)
        return totals

    def _compare(self, expected: Samples, actual: Samples, position: int) -> ErrorSums:
        spec, sums = self.net.outputs[position], ErrorSums()
        wanted = [real_expected(value, spec, self.feeds[0].options) for value in expected]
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
