"""Writes the range of each float activation into a model, as ONE's record-minmax does."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from circlet.arguments import check_positive, checked, checked_fields
from circlet.data.datasets import open_data
from circlet.data.feeds import Feed, feed_batch, feeds_of, sample_of
from circlet.data.options import InputOptions
from circlet.data.roles import Batch, Keys
from circlet.data.sources import Source
from circlet.errors import InputError
from circlet.graph import Tensor
from circlet.interpreter import Interpreter
from circlet.model import Model, TensorSpec
from circlet.model.writer import write_model
from circlet.native.routines.extremes import LOWEST, widen_call
from circlet.runtime.probes import Probe, ProbedRuns
from circlet.runtime.recorder import Recorder
from circlet.settings import DEFAULT_TARGET
from circlet.units import Fit
from circlet.workbench.batch_runner import BatchRunner
from circlet.workbench.progress import Report
from circlet.workbench.saving import check_model_destination, save_model

logger = logging.getLogger("circlet.calibrate")
RANDOM_SAMPLES = 3


@checked_fields
@dataclass(frozen=True)
class Percentiles:
    """Of the samples' minima, and of their maxima."""

    low: float = 1
    high: float = 99

    def __post_init__(self) -> None:
        if not 0 <= self.low <= self.high <= 100:
            raise InputError(
                f"the percentiles are {self.low:g} and {self.high:g}, expected from 0 up to 100"
            )

    def ends(self, minima: np.ndarray, maxima: np.ndarray) -> tuple[float, float]:
        return float(np.percentile(minima, self.low)), float(np.percentile(maxima, self.high))


@checked_fields
@dataclass(frozen=True)
class MovingAverage:
    """Of the extremes of each `batch` of samples. The latest has the `weight`."""

    batch: int = 16
    weight: float = 0.1

    def __post_init__(self) -> None:
        check_positive(batch=self.batch)
        if not 0 <= self.weight <= 1:
            raise InputError(f"the average's constant is {self.weight:g}, expected 0 to 1")

    def ends(self, minima: np.ndarray, maxima: np.ndarray) -> tuple[float, float]:
        starts = range(0, len(minima), self.batch)
        batches = [np.minimum.reduceat(minima, starts), np.maximum.reduceat(maxima, starts)]
        average, *later = np.transpose(batches)
        for extremes in later:
            average = average * (1 - self.weight) + extremes * self.weight
        return float(average[0]), float(average[1])


@dataclass(frozen=True)
class TensorRange:
    subgraph: int
    tensor: int
    name: str
    min: float  # as written into the model
    max: float
    lowest: float  # of all samples
    highest: float


@dataclass(frozen=True)
class Calibration:
    samples: int
    ranges: list[TensorRange]
    unreached: list[str]  # activations for which no sample gave a value


@checked
def calibrate(
    model: str | os.PathLike[str] | bytes,
    data: str | os.PathLike[str] | Sequence[str | Source],
    output: str | os.PathLike[str],
    options: InputOptions | None = None,
    *,
    mode: Percentiles | MovingAverage | None = None,
    target: str = DEFAULT_TARGET,
    seed: int | None = None,
    keys: Keys | None = None,
    limit: int | None = None,
    jobs: int = 1,
    dask: str | None = None,
    report: Report | None = None,
) -> Calibration:
    """`data` is a data set, or inputs as for `run_files`. With a `seed`, the rest are random."""
    sources = [Path(data)] if isinstance(data, str | os.PathLike) else data
    if not sources and seed is None:
        raise InputError("give a data set, the inputs, or --random")
    net = Interpreter(model, target=target)
    check_model_destination(output, net.model, [model, *sources])
    if not net.inputs or not (places := _activations(net.model)):
        raise InputError("there is nothing to calibrate: that takes inputs and float32 activations")
    options, count = (options or InputOptions()).for_model(net.model), limit or RANDOM_SAMPLES
    found = open_data(sources, net.inputs, options, keys=keys, seed=seed, random_count=count)
    parts: list[np.ndarray] = []
    measure = _Measure(net, feeds_of(found, net.inputs, options))
    BatchRunner(limit, jobs, dask, report).run(measure, parts.append, found, [net])
    result = _summarize(net.model, places, np.concatenate(parts), mode or Percentiles())
    ranges = {(each.subgraph, each.tensor): (each.min, each.max) for each in result.ranges}
    save_model(output, write_model(net.model, ranges=ranges))
    return result


def _activations(model: Model) -> list[tuple[int, int]]:
    """The float32 inputs and operators' outputs, with their subgraphs."""
    places = {}
    for graph in model.subgraphs:
        for index in (*graph.inputs, *(k for op in graph.operators for k in op.outputs)):
            spec = graph.tensors[index]
            places[graph.index, index] = spec.type == "float32" and not spec.is_list
    return [place for place, is_float in places.items() if is_float]


def _summarize(
    model: Model,
    places: Sequence[tuple[int, int]],
    extremes: np.ndarray,
    mode: Percentiles | MovingAverage,
) -> Calibration:
    """`extremes` is [samples, tensors, 2]."""
    ranges, unreached = [], []
    for column, (subgraph, index) in enumerate(places):
        name, own = model.subgraphs[subgraph].tensors[index].name, extremes[:, column]
        minima, maxima = own[own[:, 0] <= own[:, 1]].T.astype(np.float64)
        if minima.size:
            ends = np.array([*mode.ends(minima, maxima), minima.min(), maxima.max()], "f4").tolist()
            ranges.append(TensorRange(subgraph, index, name, *ends))
        else:
            unreached.append(name)
    if unreached:
        told = "%d activations get no range, since no sample gave them a value; the first is %r"
        logger.warning(told, len(unreached), unreached[0])
    return Calibration(len(extremes), ranges, unreached)


class _Ranges(Probe):
    """`ends` has a minimum and a maximum for each activation."""

    def __init__(self, model: Model) -> None:
        self._rows = {place: row for row, place in enumerate(_activations(model))}
        self.ends = np.empty((len(self._rows), 2), np.float32)

    def record(self, tensor: Tensor, subgraph: int, recorder: Recorder) -> None:
        if (row := self._rows.get((subgraph, tensor.spec.index))) is None:
            return
        if tensor.is_dynamic or not tensor.array.flags.c_contiguous:
            recorder.call(lambda: self.after_tensor_write(tensor.spec, tensor.array, subgraph))
        elif tensor.size:
            recorder.launch(widen_call(tensor.array, self.ends[row]))

    def after_tensor_write(self, tensor: TensorSpec, value: np.ndarray, subgraph: int) -> None:
        if (row := self._rows.get((subgraph, tensor.index))) is not None:
            (least, most), counts = self.ends[row], (value > LOWEST) & (value < np.inf)
            self.ends[row] = (
                value.min(initial=least, where=counts),
                value.max(initial=most, where=counts),
            )


@dataclass
class _Measure:
    net: Interpreter
    feeds: Sequence[Feed]

    def __call__(self, batch: Batch) -> tuple[np.ndarray, list[Fit]]:
        fed, fits = feed_batch(self.feeds, batch)
        columns, (probe, runs) = [each.stored for each in fed], self._probed
        extremes = np.empty((len(batch.names), *probe.ends.shape), np.float32)
        for index in range(len(extremes)):
            probe.ends[...] = np.inf, -np.inf
            runs.run(sample_of(columns, index))
            extremes[index] = probe.ends
        return extremes, fits

    @cached_property
    def _probed(self) -> tuple[_Ranges, ProbedRuns]:
        """Made where the work is done, since plans do not travel."""
        probe = _Ranges(self.net.model)
        return probe, self.net.with_executor(partial(ProbedRuns, probe=probe))
