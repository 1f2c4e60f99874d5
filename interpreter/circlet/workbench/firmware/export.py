"""Writes what a tflite-micro project needs of a model, with golden values to check the device."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from circlet.arguments import check_positive, checked
from circlet.data.formats.access import check_new_folder, whole_folder
from circlet.data.formats.cases import Run
from circlet.data.options import InputOptions
from circlet.data.sources import Source
from circlet.errors import InputError, UnsupportedError
from circlet.interpreter import Interpreter
from circlet.workbench.conformance import check_tolerance, output_tolerances
from circlet.workbench.entry_point import EntryPoint
from circlet.workbench.firmware.devices import Deployment, describe
from circlet.workbench.firmware.literals import C_TYPES, identifier
from circlet.workbench.firmware.sources import Project, operator_names, render
from circlet.workbench.micro.builds import CPUS
from circlet.workbench.stream import Stream, open_runs, run_in_order
from circlet.workbench.verdict import TargetInfo

logger = logging.getLogger("circlet.export")
RANDOM_RUNS = 3


@dataclass(frozen=True)
class Export:
    name: str
    files: list[str]
    operators: list[str]
    model_bytes: int
    arena_bytes: int
    runs: int
    golden_bytes: int


@checked
def export_model(
    model: str | PathLike | bytes,
    inputs: Sequence[str | Source],
    folder: str | PathLike,
    options: InputOptions | None = None,
    *,
    name: str | None = None,
    target: str = "tflite-micro",
    cpu: str = CPUS[0],
    arena: int | None = None,
    tolerance: float | None = None,
    limit: int | None = None,
    seed: int | None = None,
    stream: Stream | None = None,
    each: bool = False,
) -> Export:
    """Takes inputs as `record_case` does, and random ones if there are none."""
    check_positive(arena=arena, limit=limit)
    check_tolerance(tolerance)
    check_new_folder(folder := Path(folder))
    device = Deployment(model, target, cpu, keeps_plan=True)
    arena = _checked_arena(device.verdict, arena)
    entry = EntryPoint(net := Interpreter(device.model.content, target=target))
    options, seed = entry.options(options), 0 if seed is None and not inputs else seed
    data = open_runs(entry, inputs, options, stream, each, seed, random_count=limit or RANDOM_RUNS)
    runs = list(run_in_order(entry, data, options, stream, limit))
    _check_tensors(entry, runs)
    name = identifier(name or ("model" if isinstance(model, bytes) else Path(model).stem))
    tolerances = output_tolerances(runs, tolerance)
    files = render(Project(name, net.model, f"{target} on {cpu}", arena, runs, tolerances))
    with whole_folder(folder) as draft:
        for file, text in files.items():
            (draft / file).write_text(text, "ascii")
    golden = sum(array.nbytes for run in runs for array in (*run.inputs, *run.outputs))
    size = len(net.model.content)
    return Export(name, list(files), operator_names(net.model), size, arena, len(runs), golden)


def _checked_arena(verdict: TargetInfo, given: int | None) -> int:
    for issue in verdict.differences:
        logger.warning("the self-test may fail on %s: %s", verdict.name, describe(issue))
    needed = verdict.arena_peak_bytes
    if given and needed and given < needed:
        logger.warning("the arena is smaller than the estimate of %s bytes", f"{needed:,}")
    if not (size := given or needed):
        raise InputError(f"{verdict.name}'s arena is not modelled for this model: give --arena")
    return size


def _check_tensors(entry: EntryPoint, runs: Sequence[Run]) -> None:
    specs = [*entry.inputs, *entry.outputs]
    for spec in specs:
        if spec.type not in C_TYPES:
            raise UnsupportedError(f"{spec.name!r} is {spec.type}, which has no C type")
    for run in runs:
        for spec, array in zip(specs, [*run.inputs, *run.outputs], strict=True):
            if array.size != math.prod(spec.shape):
                raise InputError(
                    f"{spec.name!r} has shape {list(array.shape)}, but tflite-micro keeps the "
                    f"declared {list(spec.shape)}; --each makes a run of each sample of a batch"
                )
