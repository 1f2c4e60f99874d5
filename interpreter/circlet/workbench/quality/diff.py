"""Two versions of a model on the same data: their outputs, and layer by layer."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from circlet.arguments import checked
from circlet.data.datasets import open_data
from circlet.data.feeds import Feed, feeds_of, sample_of
from circlet.data.options import InputOptions
from circlet.data.roles import Batch, Keys
from circlet.data.shapes import long_axes
from circlet.data.sources import Source
from circlet.data.storing import add_up, judge
from circlet.errors import CircletError, InputError
from circlet.interpreter import Interpreter
from circlet.model import Model, Subgraph, TensorSpec
from circlet.model.element_types import integer_range
from circlet.units import Fit
from circlet.values import dequantize
from circlet.workbench.batch_runner import BatchRunner
from circlet.workbench.entry_point import keeping_state
from circlet.workbench.kinds import Kind, tensor_kinds, with_labels
from circlet.workbench.progress import Report
from circlet.workbench.quality.both_scores import accuracies, find_scoring
from circlet.workbench.quality.causes import CauseSums, Isolation, is_real
from circlet.workbench.quality.classes import Accuracy, Tally
from circlet.workbench.quality.losses import TensorPair, with_losses
from circlet.workbench.quality.metrics import ErrorSums
from circlet.workbench.quality.pairing import (
    layer_operators,
    pair_inputs,
    pair_outputs,
    pair_tensors,
)
from circlet.workbench.quality.twins import feed_both, leading_spec

logger = logging.getLogger("circlet.diff")

RANDOM_SAMPLES = 10


@dataclass(frozen=True)
class ModelDiff:
    samples: int
    outputs: list[TensorPair]
    inputs: list[TensorPair]
    layers: list[TensorPair]  # in the second model's order
    worst: TensorPair | None  # the input or layer that loses most, unless all are equal
    unpaired: list[str]  # the second model's layers that have no partner
    first_unpaired: list[str]
    targets: tuple[str, str]
    first_difference: TensorPair | None  # the earliest input or layer that is not equal
    accuracies: tuple[Accuracy, Accuracy] | None = None  # if the data has classes

    def __repr__(self) -> str:
        worst = f"{self.worst.name!r} loses most" if self.worst else "no loss"
        return f"<ModelDiff: {self.samples:,} samples, {len(self.layers)} layers, {worst}>"


@checked
def diff_models(
    first: Interpreter,
    second: Interpreter,
    inputs: Sequence[str | Source] = (),
    options: InputOptions | None = None,
    *,
    seed: int | None = None,
    keys: Keys | None = None,
    labels: Sequence[str] = (),
    limit: int | None = None,
    jobs: int = 1,
    dask: str | None = None,
    report: Report | None = None,
) -> ModelDiff:
    """`inputs` are one data set, or as for `circlet run`. With a `seed`, the rest are random."""
    options = options or InputOptions()
    order = pair_inputs(first.model, second.model)
    specs = [first.inputs, [second.inputs[k] for k in order]]
    if not inputs and seed is None:
        raise InputError("give a data set, the inputs, or --random")
    if not first.inputs:
        raise InputError("the models have no input")
    both = [options.for_model(net.model) for net in (first, second)]
    leaders, count = list(map(leading_spec, *specs)), limit or RANDOM_SAMPLES
    data = open_data(inputs, leaders, both[0], keys=keys, seed=seed, random_count=count)
    partners = pair_tensors(first.model, second.model)
    outputs = pair_outputs(first.model, second.model, partners)
    partners = _with_outputs(partners, outputs, second.model.subgraphs[0])
    pairs = list(dict.fromkeys([*((ours, theirs) for theirs, ours in partners.items()), *outputs]))
    kinds = _pair_kinds(first.model, both[0], pairs, outputs, labels)
    totals = {pair: _Sums() for pair in pairs}
    fits: list[Fit] = []
    tallies = Tally(), Tally()
    graphs = first.model.subgraphs[0], second.model.subgraphs[0]
    scoring = None
    if seed is None and outputs and (data.count > 1 or (keys and keys.classes)):
        results = [graphs[0].tensors[ours] for ours, _ in outputs]
        scoring = find_scoring(
            partial(open_data, inputs, leaders, both[0], outputs=results, keys=keys),
            results,
            {pair[0]: kinds[pair] for pair in outputs},
            {spec.index: labels or both[0].embedded_labels(first.model, spec) for spec in results},
            limit,
            is_asked_for=bool(keys and keys.classes),
        )
    data, scored = (scoring.data, outputs[scoring.position]) if scoring else (data, None)

    def merge(measured: _Measured) -> None:
        results, more, counted = measured
        for tally, part in zip(tallies, counted, strict=True):
            tally.merge(part)
        fits[:] = add_up(fits + more)
        for pair, sums in zip(pairs, results, strict=True):
            totals[pair].merge(sums)

    feeds = [feeds_of(data, *side) for side in zip(specs, both, strict=True)]
    targets = first.target, second.target
    # Some targets forget the state between runs, which only a second run can show.
    runs = 2 if first.target != second.target and first.save_state() else 1
    measure = _Measure((first, second), list(zip(*feeds, strict=True)), order, kinds, scored, runs)
    with keeping_state(first), keeping_state(second):
        samples = BatchRunner(limit, jobs, dask, report).run(measure, merge, data, [first, second])
    judge(fits)
    result = _summarize(samples, *graphs, partners, outputs, totals, targets)
    if not (scoring and scored):
        return result
    scores = [graph.tensors[index] for graph, index in zip(graphs, scored, strict=True)]
    return replace(result, accuracies=accuracies(scoring, tallies, scores, samples))


def _with_outputs(
    partners: dict[int, int], outputs: Sequence[tuple[int, int]], second: Subgraph
) -> dict[int, int]:
    if left := len(set(second.outputs) - {theirs for _, theirs in outputs}):
        logger.warning("%d of the second model's outputs have no partner in the first", left)
    return {theirs: ours for ours, theirs in outputs} | partners


def _pair_kinds(
    model: Model,
    options: InputOptions,
    pairs: Sequence[tuple[int, int]],
    outputs: Sequence[tuple[int, int]],
    labels: Sequence[str],
) -> dict[tuple[int, int], Kind]:
    """Those of the reference. Only outputs are ranked."""
    graph = model.subgraphs[0]
    own = tensor_kinds(graph)
    kinds = {pair: own[pair[0]] if own[pair[0]] is Kind.INDICES else Kind.NUMBERS for pair in pairs}
    for pair in outputs:
        spec = graph.tensors[pair[0]]
        names = labels or options.embedded_labels(model, spec)
        kinds[pair] = with_labels(own[spec.index], spec, names)
    rows = [
        long_axes(graph.tensors[k].shape)[-1:] for k, m in outputs if kinds[k, m] is Kind.SCORES
    ]
    if labels and (len(labels),) not in rows:
        raise InputError(f"there are {len(labels)} labels, but no output has that many scores")
    return kinds


@dataclass
class _Sums:
    errors: ErrorSums = field(default_factory=ErrorSums)
    causes: CauseSums = field(default_factory=CauseSums)
    saturated: int = 0
    other_shape: int = 0

    def merge(self, other: "_Sums") -> None:
        self.errors.merge(other.errors)
        self.causes.merge(other.causes)
        self.saturated += other.saturated
        self.other_shape += other.other_shape


_Measured = tuple[list[_Sums], list[Fit], tuple[Tally, Tally]]


@dataclass
class _Measure:
    nets: tuple[Interpreter, Interpreter]
    feeds: Sequence[tuple[Feed, ...]]  # for each input, those of both models
    order: list[int]  # of the second model's inputs
    pairs: dict[tuple[int, int], Kind]
    scored: tuple[int, int] | None  # the outputs that tell the class
    runs: int  # of each sample, from the first state

    def __call__(self, batch: Batch) -> _Measured:
        read = list(map(feed_both, self.feeds, batch.columns))
        stored = [both for both, _ in read]
        inputs = [both[0] for both in stored], [stored[k][1] for k in np.argsort(self.order)]
        totals, tallies = [_Sums() for _ in self.pairs], (Tally(), Tally())
        for index in range(len(batch.names)):
            traces = (self._traces(side, sample_of(inputs[side], index)) for side in (0, 1))
            (ours, theirs), *_ = runs = list(zip(*traces, strict=True))
            own = self._isolation.run(sample_of(inputs[1], index), self._exact(ours))
            for pair, sums in zip(self.pairs, totals, strict=True):
                for run in runs:
                    alone = own.get(pair[1]) if run is runs[0] else None
                    self._add(sums, pair, alone, run[0][pair[0]], run[1][pair[1]])
            for side, tensor in enumerate(self.scored or ()):
                spec, true = self._spec(side, tensor), np.array([batch.columns[-1][index]])
                with suppress(CircletError):  # a NaN is a finding here, and no reason to stop
                    real = dequantize((ours, theirs)[side][tensor], spec)
                    tallies[side].add(real, true, [batch.names[index]], spec)
        return totals, [fit for _, fits in read for fit in fits], tallies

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
        self, sums: _Sums, pair: tuple[int, int], own: np.ndarray | None, *stored: np.ndarray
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


def _summarize(
    samples: int,
    first: Subgraph,
    second: Subgraph,
    partners: dict[int, int],
    outputs: Sequence[tuple[int, int]],
    totals: dict[tuple[int, int], _Sums],
    targets: tuple[str, str],
) -> ModelDiff:
    writers = {index: op for op in second.operators for index in op.outputs}

    def describe(ours: int, theirs: int) -> TensorPair:
        sums, op = totals[ours, theirs], writers.get(theirs)
        spec, partner, errors = second.tensors[theirs], first.tensors[ours], sums.errors.errors()
        is_quantized = errors.values and (spec.quantization or partner.quantization)
        return TensorPair(
            spec.name,
            theirs,
            partner.name,
            ours,
            op.name if op else "input",
            op.index if op else None,
            errors,
            sums.saturated / errors.values if is_quantized else None,
            sums.other_shape,
            sums.causes.causes(spec),
        )

    measured = {theirs: describe(ours, theirs) for theirs, ours in partners.items()}
    rows = with_losses(measured, first, second)
    inputs = [rows[index] for index in second.inputs]
    layers = [rows[k] for op in layer_operators(second) for k in op.outputs if k in rows]
    lossy = [row for row in (*inputs, *layers) if row.errors.differing and row.loss_db is not None]
    return ModelDiff(
        samples,
        [describe(*pair) for pair in outputs],
        inputs,
        layers,
        max(lossy, key=lambda row: row.loss_db or 0, default=None),
        _unpaired(second, set(partners)),
        _unpaired(first, {*partners.values(), *(ours for ours, _ in outputs)}),
        targets,
        next((row for row in (*inputs, *layers) if row.errors.differing or row.other_shape), None),
    )


def _unpaired(graph: Subgraph, paired: set[int]) -> list[str]:
    return [
        f"{op.index} {op.name}" for op in layer_operators(graph) if paired.isdisjoint(op.outputs)
    ]
