"""Pins what a model gives today, as a case folder."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from circlet.arguments import checked
from circlet.data.formats.access import check_new_folder, whole_folder
from circlet.data.formats.cases import Case, Run, read_case, write_case
from circlet.data.options import InputOptions
from circlet.data.sources import Source
from circlet.errors import InputError
from circlet.interpreter import Interpreter
from circlet.settings import DEFAULT_TARGET
from circlet.workbench.conformance import check_case, output_tolerances
from circlet.workbench.entry_point import EntryPoint
from circlet.workbench.progress import Report
from circlet.workbench.stream import Stream, open_runs, run_in_order


@checked
def record_case(
    model: str | PathLike | bytes | bytearray | memoryview,
    inputs: Sequence[str | Source],
    folder: str | PathLike,
    options: InputOptions | None = None,
    *,
    seed: int | None = None,
    stream: Stream | None = None,
    each: bool = False,
    tolerance: float | None = None,
    target: str = DEFAULT_TARGET,
    resizable: bool = False,
    report: Report | None = None,
) -> Case:
    """Takes inputs as `run_files` does. Each frame or sample becomes a run of the case."""
    check_new_folder(folder := Path(folder))
    entry = EntryPoint(Interpreter(model, target=target, resizable=resizable))
    options = entry.options(options)
    data = open_runs(entry, inputs, options, stream, each, seed)
    runs: list[Run] = []
    for run in run_in_order(entry, data, options, stream):
        runs.append(run)
        if report:
            report(len(runs), data.count)
    tolerances = output_tolerances(runs, tolerance)
    details = {"rtol": 0, "atol_per_output": tolerances, "oracle": "circlet record"}
    details["target"] = target
    with whole_folder(folder) as draft:
        write_case(draft, entry.net.model, runs, details)
        if failure := check_case(draft):
            raise InputError(f"the case would not pass, so it is not recorded: {failure}")
    return read_case(folder)
