"""What an evaluation takes from each batch. It may run in a worker."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from circlet.data.feeds import Feed, feed_batch
from circlet.data.formats.columns import Samples
from circlet.data.roles import Batch
from circlet.data.shapes import batched, long_axes
from circlet.data.storing import real_expected
from circlet.errors import InputError
from circlet.interpreter import Interpreter
from circlet.units import Fit
from circlet.values import dequantize
from circlet.workbench.entry_point import EntryPoint
from circlet.workbench.kinds import Kind
from circlet.workbench.quality.anomalies import reconstruction_errors
from circlet.workbench.quality.classes import Tally
from circlet.workbench.quality.metrics import ErrorSums
from circlet.workbench.quality.segmentation import Pairs, count_pairs
from circlet.workbench.vision import Segmenter


@dataclass
class Totals:
    errors: list[ErrorSums]
    tally: Tally = field(default_factory=Tally)
    pixels: Pairs = field(default_factory=Counter)
    rebuilt: list[float] = field(default_factory=list)  # each sample's reconstruction error

    def merge(self, other: "Totals") -> None:
        self.tally.merge(other.tally)
        self.pixels.update(other.pixels)
        self.rebuilt += other.rebuilt
        for ours, theirs in zip(self.errors, other.errors, strict=True):
            ours.merge(theirs)


@dataclass
class Measure:
    net: Interpreter
    feeds: Sequence[Feed]
    compared: list[int]  # the outputs with expected values
    kinds: Mapping[int, Kind]  # by tensor index
    scored: int | None = None  # the output that tells the class
    reconstructed: int | None = None
    segmenter: Segmenter | None = None

    def __call__(self, batch: Batch) -> tuple[Totals, list[Fit]]:
        net, columns = self.net, iter(batch.columns[len(self.feeds) :])
        fed, fits = feed_batch(self.feeds, batch)
        results = EntryPoint(net).run_each([each.stored for each in fed])

        def real(position: int) -> Samples:
            stored, spec = results[position], net.outputs[position]
            if isinstance(stored, list):
                return [dequantize(array, spec) for array in stored]
            return dequantize(stored, batched(spec))

        totals = Totals([self._compare(next(columns), real(k), k) for k in self.compared])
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
        return totals, fits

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
