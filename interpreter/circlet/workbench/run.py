"""Runs of a model on files, and the classes that they found."""

import itertools
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from circlet.arguments import check_positive, checked
from circlet.data.feeds import naming_errors, stored_batches, stored_samples
from circlet.data.formats.access import check_new_folder
from circlet.data.formats.arrays import archive_keys, write_npz
from circlet.data.formats.cases import Run
from circlet.data.formats.columns import Samples, stacked
from circlet.data.options import InputOptions
from circlet.data.roles import Batch, Clock, DataSet, Keys
from circlet.data.shapes import batched, long_axes
from circlet.data.sources import Source
from circlet.errors import InputError
from circlet.interpreter import Interpreter
from circlet.model import Shape, TensorSpec
from circlet.values import dequantize
from circlet.workbench.dump import run_and_dump
from circlet.workbench.entry_point import EntryPoint
from circlet.workbench.kinds import Kind, may_be_scores, tensor_kinds
from circlet.workbench.progress import Report
from circlet.workbench.stream import Stream, open_runs, run_in_order

_BATCH_VALUES = 2**14  # of a stream's results


class Output(NamedTuple):
    """What one of a model's outputs gave."""

    name: str
    values: np.ndarray  # real ones, unless stored ones were asked for
    stored: np.ndarray
    labels: Sequence[str] = ()  # those that are embedded in the model
    kind: Kind = Kind.NUMBERS
    classes: int = 0  # how many a sample would have scores for; 0 if it cannot be a row of such
    samples: Sequence[str] = ()  # the names along the first axis, for a data set
    clock: Clock | None = None  # where the frames along the first axis lie, for one recording

    def __repr__(self) -> str:
        with np.printoptions(threshold=12, edgeitems=3, precision=4):
            shown = " ".join(str(self.values).split())
        return f"<Output {self.name!r}: {self.values.dtype}{list(self.values.shape)} {shown:.200}>"


class ClassScore(NamedTuple):
    number: int
    label: str
    score: float


Ranking = list[list[ClassScore]]  # for each sample of the batch, the best class first


@checked
def run_files(
    net: Interpreter,
    inputs: Sequence[str | Source],
    options: InputOptions | None = None,
    *,
    signature: str | None = None,
    seed: int | None = None,
    stream: Stream | None = None,
    each: bool = False,
    keys: Keys | None = None,
    limit: int | None = None,
    dump: str | PathLike | None = None,
    report: Report | None = None,
) -> list[Output]:
    """Takes inputs as `circlet run` does. Frames or samples become the outputs' first axis."""
    runs = _Runs(EntryPoint(net, signature), inputs, options, stream, each, seed, keys)
    if dump:
        return runs.outputs(Batch([], [*runs.dump(Path(dump))]))
    return runs.gather(limit, report)


@checked
def run_batches(
    net: Interpreter,
    inputs: Sequence[str | Source],
    options: InputOptions | None = None,
    *,
    signature: str | None = None,
    seed: int | None = None,
    stream: Stream | None = None,
    keys: Keys | None = None,
    limit: int | None = None,
    report: Report | None = None,
) -> Iterator[list[Output]]:
    """A data set's or a stream's outputs a few samples at a time, in constant memory."""
    runs = _Runs(EntryPoint(net, signature), inputs, options, stream, True, seed, keys)
    return map(runs.outputs, runs.batches(limit, report))


class _Runs:
    def __init__(
        self,
        entry: EntryPoint,
        inputs: Sequence[str | Source],
        options: InputOptions | None,
        stream: Stream | None,
        each: bool,
        seed: int | None,
        keys: Keys | None,
    ) -> None:
        self._entry, self._options, self._stream = entry, entry.options(options), stream
        self._data = open_runs(entry, inputs, self._options, stream, each, seed, keys)
        model = entry.net.model
        self._kinds = tensor_kinds(model.subgraphs[entry.subgraph])
        self._labels = [self._options.embedded_labels(model, spec) for spec in entry.outputs]

    def dump(self, folder: Path) -> list[np.ndarray]:
        if not self._data.is_one_run:
            raise InputError("a dump holds one run, so it does not go with a stream or a data set")
        check_new_folder(folder)
        [arrays] = stored_samples(self._data, self._entry.inputs, self._options)
        return run_and_dump(self._entry, arrays, folder)

    def batches(self, limit: int | None, report: Report | None) -> Iterator[Batch]:
        """Of stored results. Those of one run have no axis of samples."""
        entry, data = self._entry, self._data
        if data.is_one_run:
            yield from (Batch([], [*run.outputs]) for run in self._in_order(limit))
            return
        done, shapes = 0, None
        for names, columns in self._frames(limit) if self._stream else self._samples(limit):
            shapes = shapes or [np.shape(samples[0]) for samples in columns]
            for spec, samples, shape in zip(entry.outputs, columns, shapes, strict=True):
                _check_shapes(spec, samples, shape, names, data)
            yield Batch(names, [np.asarray(samples) for samples in columns])
            done += len(names)
            if report:
                report(done, data.count_within(limit))

    def gather(self, limit: int | None, report: Report | None) -> list[Output]:
        """Into arrays of their final size, since joining batches would hold them twice."""
        outputs, names, done = list[Output](), list[str](), 0
        for batch in self.batches(limit, report):
            parts, span = self.outputs(batch), slice(done, done + len(batch.names))
            if self._data.is_one_run:
                return parts
            outputs = outputs or [_with_room(o, self._data.count_within(limit)) for o in parts]
            for whole, part in zip(outputs, parts, strict=True):
                whole.stored[span], whole.values[span] = part.stored, part.values
            names += [] if self._stream else batch.names
            done = span.stop
        return [output._replace(samples=names) for output in outputs]

    def outputs(self, batch: Batch) -> list[Output]:
        data, outputs, (names, columns) = self._data, [], batch
        is_stacked, clock = not data.is_one_run, None if data.recordings else data.clock
        for spec, samples, labels in zip(self._entry.outputs, columns, self._labels, strict=True):
            stored, kind = np.asarray(samples), self._kinds[spec.index]
            grid = batched(spec) if is_stacked else spec
            values = stored if self._options.raw else dequantize(stored, grid)
            count = _row_length(stored.shape, spec, is_stacked) * may_be_scores(kind, spec)
            outputs.append(Output(spec.name, values, stored, labels, kind, count, names, clock))
        return outputs

    def _in_order(self, limit: int | None) -> Iterator[Run]:
        return run_in_order(self._entry, self._data, self._options, self._stream, limit)

    def _frames(self, limit: int | None) -> Iterator[Batch]:
        runs, numbers = self._in_order(limit), itertools.count()
        size = 1
        while results := [run.outputs for run in itertools.islice(runs, size)]:
            names = list(map(self._data.name_of, itertools.islice(numbers, len(results))))
            yield Batch(names, list(map(stacked, zip(*results, strict=True))))
            size = min(256, 1 + _BATCH_VALUES // (1 + sum(array.size for array in results[-1])))

    def _samples(self, limit: int | None) -> Iterator[Batch]:
        entry = self._entry
        if not entry.inputs:
            raise InputError("the model has no input, so it takes no data set")
        for batch in stored_batches(self._data, entry.inputs, self._options, limit):
            results = naming_errors(lambda part: entry.run_each(part.columns), batch)
            yield Batch(batch.names, results)


def _with_room(first: Output, count: int) -> Output:
    stored = np.empty((count, *first.stored.shape[1:]), first.stored.dtype)
    is_converted = first.values is not first.stored
    values = np.empty_like(stored, first.values.dtype) if is_converted else stored
    return first._replace(values=values, stored=stored)


def _check_shapes(
    spec: TensorSpec, samples: Samples, shape: Shape, names: Sequence[str], data: DataSet
) -> None:
    found = [samples.shape[1:]] if isinstance(samples, np.ndarray) else map(np.shape, samples)
    for name, other in zip(names, found, strict=False):
        if other != shape:
            raise InputError(
                f"output {spec.name!r} has shape {list(other)} in {name}, "
                f"expected {list(shape)} as in {data.name_of(0)}"
            )


@checked
def save_outputs(path: str | PathLike, outputs: Sequence[Output]) -> None:
    """As an .npz file."""
    keys = archive_keys([output.name for output in outputs], "output")
    write_npz(Path(path), {key: output.values for key, output in zip(keys, outputs, strict=True)})


@checked
def top_classes(
    outputs: Sequence[Output], labels: Sequence[str] | None = None, count: int = 5
) -> list[Ranking | None]:
    """A ranking for each output that has one score for each label, and None for the others."""
    check_positive(count=count)
    check_labels(outputs, labels)
    return [_rank(output, labels or output.labels, count) for output in outputs]


def class_names(outputs: Sequence[Output], labels: Sequence[str] | None) -> list[Sequence[str]]:
    """For each output that has scores. Without labels those are a softmax's, or a single one."""
    check_labels(outputs, labels)

    def names(output: Output) -> Sequence[str]:
        if len(known := labels or output.labels) == output.classes:
            return known
        if output.classes == 1:
            return [output.name]
        return list(map(str, range(output.classes))) if output.kind is Kind.SCORES else []

    return list(map(names, outputs))


def check_labels(outputs: Sequence[Output], labels: Sequence[str] | None) -> None:
    if labels and all(output.classes != len(labels) for output in outputs):
        shapes = ", ".join(f"{o.name!r} {list(o.values.shape)} ({o.kind.value})" for o in outputs)
        if not any(output.classes for output in outputs):
            raise InputError(f"labels need an output with a score for each class, not {shapes}")
        raise InputError(
            f"there are {len(labels)} labels, the first {labels[0]!r} and the last {labels[-1]!r}, "
            f"but no output has that many scores: {shapes}; give each class one line, with no "
            "title, header or other line unless the classes have indices"
        )


def _row_length(shape: Shape, spec: TensorSpec, is_stacked: bool) -> int:
    """Besides samples and classes there may be axes of length 1, as after a 1x1 convolution."""
    is_column = long_axes(shape) == spec.shape_signature[:1] == shape[:1]
    has_samples = is_stacked or (len(shape) > 1 and not is_column)
    row = long_axes(shape[has_samples:])
    return max(row, default=1) if len(row) <= 1 else 0


def _rank(output: Output, labels: Sequence[str], count: int) -> Ranking | None:
    if not labels or len(labels) != output.classes:
        return None
    rows = output.values.reshape(-1, len(labels))
    orders = np.argsort(-rows.astype(np.float64), kind="stable")[:, :count]
    return [
        [ClassScore(number, labels[number], row[number].item()) for number in order]
        for row, order in zip(rows, orders.tolist(), strict=True)
    ]
