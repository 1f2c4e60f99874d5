"""A model's accuracy or error over a data set."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from circlet.arguments import checked
from circlet.data.datasets import open_arrays, open_data
from circlet.data.feeds import feeds_of
from circlet.data.formats.columns import Column
from circlet.data.options import InputOptions
from circlet.data.roles import DataSet, Keys, check_has_inputs, for_limit
from circlet.data.sources import Source
from circlet.errors import InputError
from circlet.interpreter import Interpreter
from circlet.model import TensorSpec
from circlet.workbench.batch_runner import BatchRunner
from circlet.workbench.entry_point import EntryPoint
from circlet.workbench.kinds import Kind, tensor_kinds, with_labels
from circlet.workbench.progress import Report
from circlet.workbench.quality.anomalies import (
    Anomalies,
    number_anomalies,
    reconstructs,
    summarize_anomalies,
)
from circlet.workbench.quality.classes import (
    Accuracy,
    check_order,
    choose_scores,
    number_classes,
)
from circlet.workbench.quality.measure import Measure, Totals
from circlet.workbench.quality.metrics import Errors, ErrorSums
from circlet.workbench.quality.segmentation import Segmentation, summarize_masks
from circlet.workbench.vision import find_segmenter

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
            + ". A data set is a folder, or an .npz, .npy, .csv or .h5 file"
            * (found.count == 1)
        )
    known = {k: labels or options.embedded_labels(net.model, spec) for k, spec in specs.items()}
    own = tensor_kinds(net.model.subgraphs[0])
    kinds = {spec.index: with_labels(own[spec.index], spec, known[k]) for k, spec in specs.items()}
    compared = [list(specs)[k] for k in found.expected]
    measure, names = Measure(net, feeds_of(found, net.inputs, options), compared, kinds), labels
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
    total = Totals([ErrorSums() for _ in compared])
    samples = BatchRunner(limit, jobs, dask, report).run(measure, total.merge, found, [net])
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
    measure: Measure,
    total: Totals,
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
    check_has_inputs(inputs)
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
