"""Two versions of a model on the same data: their outputs, and layer by layer."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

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
    partners = pair_tensors(first.model, second.model)
    outputs = pair_outputs(first.model, second.model, partners)
    partners = _with_outputs(partners, outputs, second.model.subgraphs[0])
    pairs = list(dict.fromkeys([*((ours, theirs) for theirs, ours in partners.items()), *outputs]))
    kinds = _pair_kinds(first.model, both[0], pairs, outputs, labels)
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
    feeds = [feeds_of(data, *side) for side in zip(specs, both, strict=True)]
    targets = first.target, second.target
    # Some targets forget the state between runs, which only a second run can show.
    runs = 2 if first.target != second.target and first.save_state() else 1
    measure = PairMeasure(
        (first, second), list(zip(*feeds, strict=True)), order, kinds, scored, runs
    )
    totals, runner = PairTotals.of(pairs), BatchRunner(limit, jobs, dask, report)
    with keeping_state(first), keeping_state(second):
        samples = runner.run(measure, totals.merge, data, [first, second])
    result = _summarize(samples, *graphs, partners, outputs, totals.sums, targets)
    if not (scoring and scored):
        return result
    scores = [graph.tensors[index] for graph, index in zip(graphs, scored, strict=True)]
    return replace(result, accuracies=accuracies(scoring, totals.tallies, scores, samples))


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


def _summarize(
    samples: int,
    first: Subgraph,
    second: Subgraph,
    partners: dict[int, int],
    outputs: Sequence[tuple[int, int]],
    totals: dict[tuple[int, int], PairSums],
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
