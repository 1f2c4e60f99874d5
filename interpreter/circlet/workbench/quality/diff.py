"""Two versions of a model on the same data: their outputs, and layer by layer."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from circlet.arguments import checked
from circlet.data.datasets import open_data
from circlet.data.feeds import feeds_of
from circlet.data.options import InputOptions
from circlet.data.roles import Keys
from circlet.data.shapes import long_axes
from circlet.data.sources import Source
from circlet.errors import InputError
from circlet.interpreter import Interpreter
from circlet.model import Model, Subgraph
from circlet.workbench.batch_runner import BatchRunner
from circlet.workbench.entry_point import keeping_state
from circlet.workbench.kinds import Kind, tensor_kinds, with_labels
from circlet.workbench.progress import Report
from circlet.workbench.quality.both_scores import accuracies, find_scoring
from circlet.workbench.quality.classes import Accuracy
from circlet.workbench.quality.losses import TensorPair, with_losses
from circlet.workbench.quality.measure_pairs import PairMeasure, PairSums, PairTotals
from circlet.workbench.quality.pairing import (
    layer_operators,
    pair_inputs,
    pair_outputs,
    pair_tensors,
)
from circlet.workbench.quality.twins import leading_spec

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
    pairing = _pair(first.model, second.model)
    kinds = _pair_kinds(first.model, both[0], pairing, labels)
    scoring, names_classes = None, bool(keys and keys.classes)
    if seed is None and pairing.outputs and (data.count > 1 or names_classes):
        results = [pairing.first.tensors[ours] for ours, _ in pairing.outputs]
        scoring = find_scoring(
            partial(open_data, inputs, leaders, both[0], outputs=results, keys=keys),
            results,
            {pair[0]: kinds[pair] for pair in pairing.outputs},
            {spec.index: labels or both[0].embedded_labels(first.model, spec) for spec in results},
            limit,
            is_asked_for=names_classes,
        )
    data, scored = (scoring.data, pairing.outputs[scoring.position]) if scoring else (data, None)
    feeds = list(zip(*map(partial(feeds_of, data), specs, both), strict=True))
    # Some targets forget the state between runs, which only a second run can show.
    runs = 2 if first.target != second.target and first.save_state() else 1
    measure = PairMeasure((first, second), feeds, order, kinds, scored, runs)
    totals, runner = PairTotals.of(kinds), BatchRunner(limit, jobs, dask, report)
    with keeping_state(first), keeping_state(second):
        samples = runner.run(measure, totals.merge, data, [first, second])
    result = _summarize(samples, pairing, totals.sums, (first.target, second.target))
    if not (scoring and scored):
        return result
    scores = pairing.first.tensors[scored[0]], pairing.second.tensors[scored[1]]
    return replace(result, accuracies=accuracies(scoring, totals.tallies, scores, samples))


class _Pairing(NamedTuple):
    first: Subgraph
    second: Subgraph
    partners: dict[int, int]  # from the second model's tensors to the first's
    outputs: list[tuple[int, int]]  # the first's tensor, and the second's


def _pair(first: Model, second: Model) -> _Pairing:
    partners = pair_tensors(first, second)
    outputs = pair_outputs(first, second, partners)
    of_outputs = {theirs: ours for ours, theirs in outputs}
    if left := len(set(second.subgraphs[0].outputs) - of_outputs.keys()):
        logger.warning("%d of the second model's outputs have no partner in the first", left)
    return _Pairing(first.subgraphs[0], second.subgraphs[0], of_outputs | partners, outputs)


def _pair_kinds(
    model: Model, options: InputOptions, pairing: _Pairing, labels: Sequence[str]
) -> dict[tuple[int, int], Kind]:
    """Of all pairs, as the reference has them. Only outputs are ranked."""
    graph, _, partners, outputs = pairing
    own = tensor_kinds(graph)
    pairs = ((ours, theirs) for theirs, ours in partners.items())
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


def _summarize(
    samples: int,
    pairing: _Pairing,
    totals: dict[tuple[int, int], PairSums],
    targets: tuple[str, str],
) -> ModelDiff:
    first, second, partners, outputs = pairing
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
