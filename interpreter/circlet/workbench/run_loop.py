"""One run, a stream's frames or a data set's samples, as batches of outputs."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from circlet.data.feeds import naming_errors, stored_batches, stored_samples
from circlet.data.formats.access import check_new_folder
from circlet.data.formats.cases import Run
from circlet.data.formats.columns import Samples, stacked
from circlet.data.options import InputOptions
from circlet.data.roles import Batch, DataSet, Keys, check_has_inputs
from circlet.data.shapes import batched, long_axes
from circlet.data.sources import Source
from circlet.errors import InputError
from circlet.model import Shape, TensorSpec
from circlet.values import dequantize
from circlet.workbench.dump import run_and_dump
from circlet.workbench.entry_point import EntryPoint
from circlet.workbench.kinds import may_be_scores, tensor_kinds
from circlet.workbench.outputs import Output
from circlet.workbench.progress import Report
from circlet.workbench.stream import Stream, open_runs, run_in_order

_BATCH_VALUES = 2**14  # of a stream's results


class Runs:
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

    def dump(self, folder: Path) -> list[Output]:
        if not self._data.is_one_run:
            raise InputError("a dump holds one run, so it does not go with a stream or a data set")
        check_new_folder(folder)
        [arrays] = stored_samples(self._data, self._entry.inputs, self._options)
        return self.outputs(Batch([], [*run_and_dump(self._entry, arrays, folder)]))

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
        check_has_inputs(entry.inputs)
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


def _row_length(shape: Shape, spec: TensorSpec, is_stacked: bool) -> int:
    """Besides samples and classes there may be axes of length 1, as after a 1x1 convolution."""
    is_column = long_axes(shape) == spec.shape_signature[:1] == shape[:1]
    has_samples = is_stacked or (len(shape) > 1 and not is_column)
    row = long_axes(shape[has_samples:])
    return max(row, default=1) if len(row) <= 1 else 0
