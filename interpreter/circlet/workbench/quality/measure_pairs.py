"""What a comparison of two models takes from each batch. It may run in a worker."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from circlet.data.feeds import Feed, sample_of
from circlet.data.roles import Batch
from circlet.data.shapes import long_axes
from circlet.errors import CircletError
from circlet.interpreter import Interpreter
from circlet.model import TensorSpec
from circlet.model.element_types import integer_range
from circlet.units import Fit
from circlet.values import dequantize
from circlet.workbench.kinds import Kind
from circlet.workbench.quality.causes import CauseSums, Isolation, is_real
from circlet.workbench.quality.classes import Tally
from circlet.workbench.quality.metrics import ErrorSums
from circlet.workbench.quality.twins import feed_both


@dataclass
class PairSums:
    errors: ErrorSums = field(default_factory=ErrorSums)
    causes: CauseSums = field(default_factory=CauseSums)
    saturated: int = 0
    other_shape: int = 0

    def merge(self, other: "PairSums") -> None:
        self.errors.merge(other.errors)
        self.causes.merge(other.causes)
        self.saturated += other.saturated
        self.other_shape += other.other_shape


class PairTotals(NamedTuple):
    sums: dict[tuple[int, int], PairSums]  # by the two models' tensors
    tallies: tuple[Tally, Tally]

    @classmethod
    def of(cls, pairs: Iterable[tuple[int, int]]) -> "PairTotals":
        return cls({pair: PairSums() for pair in pairs}, (Tally(), Tally()))

    def merge(self, other: "PairTotals") -> None:
        for pair, sums in other.sums.items():
            self.sums[pair].merge(sums)
        for ours, theirs in zip(self.tallies, other.tallies, strict=True):
            ours.merge(theirs)


@dataclass
class PairMeasure:
    nets: tuple[Interpreter, Interpreter]
    feeds: Sequence[tuple[Feed, ...]]  # for each input, those of both models
    order: list[int]  # of the second model's inputs
    pairs: dict[tuple[int, int], Kind]
    scored: tuple[int, int] | None  # the outputs that tell the class
    runs: int  # of each sample, from the first state

    def __call__(self, batch: Batch) -> tuple[PairTotals, list[Fit]]:
        read = list(map(feed_both, self.feeds, batch.columns))
        stored = [both for both, _ in read]
        inputs = [both[0] for both in stored], [stored[k][1] for k in np.argsort(self.order)]
        totals = PairTotals.of(self.pairs)
        for index in range(len(batch.names)):
            traces = (self._traces(side, sample_of(inputs[side], index)) for side in (0, 1))
            (ours, theirs), *_ = runs = list(zip(*traces, strict=True))
            own = self._isolation.run(sample_of(inputs[1], index), self._exact(ours))
            for pair, sums in totals.sums.items():
                for run in runs:
                    alone = own.get(pair[1]) if run is runs[0] else None
                    self._add(sums, pair, alone, run[0][pair[0]], run[1][pair[1]])
            for side, tensor in enumerate(self.scored or ()):
                spec, true = self._spec(side, tensor), np.array([batch.columns[-1][index]])
                with suppress(CircletError):  # a NaN is a finding here, and no reason to stop
                    real = dequantize((ours, theirs)[side][tensor], spec)
                    totals.tallies[side].add(real, true, [batch.names[index]], spec)
        return totals, [fit for _, fits in read for fit in fits]

    @cached_property
    def _isolation(self) -> Isolation:
        return Isolation(self.nets[1])

    def _spec(self, side: int, tensor: int) -> TensorSpec:
        return self.nets[side].model.subgraphs[0].tensors[tensor]

    def _exact(self, traced: dict) -> dict[int, np.ndarray]:
        """The reference's real values, by the second model's tensors."""
        specs = {theirs: self._spec(0, ours) for ours, theirs in self.pairs}
        return {k: dequantize(traced[s.index], s) for k, s in specs.items() if is_real(s)}

    def _traces(self, side: int, inputs: Sequence[np.ndarray]) -> list[dict]:
        net, tensors = self.nets[side], [pair[side] for pair in self.pairs]
        net.reset()
        return [net.trace(*inputs, tensors=tensors) for _ in range(self.runs)]

    def _add(
        self, sums: PairSums, pair: tuple[int, int], own: np.ndarray | None, *stored: np.ndarray
    ) -> None:
        if long_axes(stored[0].shape) != long_axes(stored[1].shape):
            sums.other_shape += 1
            return
        specs = [self._spec(side, pair[side]) for side in (0, 1)]
        ours, theirs = (real[np.newaxis] for real in map(dequantize, stored, specs))
        sums.errors.add(ours, theirs, self.pairs[pair])
        if all(map(is_real, specs)) and self.pairs[pair] is not Kind.INDICES:
            is_alike = own is not None and own.shape == stored[1].shape
            sums.causes.add(ours.reshape(stored[1].shape), own if is_alike else None, specs[1])
        side = 1 if specs[1].quantization else 0
        sums.saturated += _count_saturated(stored[side], specs[side])


def _count_saturated(stored: np.ndarray, spec: TensorSpec) -> int:
    """An end that stands for zero is where a ReLU puts its values, and nothing is lost there."""
    if spec.quantization is None:
        return 0
    least, most = integer_range(spec.type)
    # Symmetric 16-bit quantisers may leave out the lowest value.
    is_at_end = (stored <= least + (spec.type == "int16")) | (stored == most)
    return int(
        np.count_nonzero(is_at_end & (stored != spec.quantization.broadcast(stored.shape)[1]))
    )
