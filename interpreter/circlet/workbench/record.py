"""Pins what a model gives today, as a case folder."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from circlet.arguments import checked
from circlet.data.formats.access import check_new_folder, whole_folder
from circlet.data.formats.cases import Case, Run, read_case, write_case
from circlet.data.sources import Source, assign_inputs
from circlet.errors import InputError
from circlet.interpreter import Interpreter
from circlet.workbench.conformance import check_case, float_slack
from circlet.workbench.entry_point import EntryPoint
from circlet.workbench.inputs import InputOptions, read_inputs
from circlet.workbench.progress import Report
from circlet.workbench.stream import Stream, run_stream


@checked
def record_case(
    model: str | PathLike | bytes | bytearray | memoryview,
    inputs: Sequence[str | Source],
    folder: str | PathLike,
    options: InputOptions | None = None,
    *,
    seed: int | None = None,
    stream: Stream | None = None,
    tolerance: float | None = None,
    resizable: bool = False,
    report: Report | None = None,
) -> Case:
    """Takes inputs as `run_files` does. Each frame of a stream becomes a run of the case."""
    check_new_folder(folder := Path(folder))
    entry = EntryPoint(Interpreter(model, resizable=resizable))
    options = (options or InputOptions()).for_model(entry.net.model)
    sources = assign_inputs(inputs, stream.fed(entry) if stream else entry.inputs, seed)
    if stream:
        runs = list(run_stream(entry, sources, options, stream, report))
    else:
        arrays = read_inputs(sources, entry.inputs, options)
        runs = [Run(arrays, entry.run(arrays))]
    by_output = zip(*(run.outputs for run in runs), strict=True)
    tolerances = [_slack(frames) if tolerance is None else tolerance for frames in by_output]
    details = {"rtol": 0, "atol_per_output": tolerances, "oracle": "circlet record"}
    with whole_folder(folder) as draft:
        write_case(draft, entry.net.model, runs, details)
        if failure := check_case(draft):
            raise InputError(f"the case would not pass, so it is not recorded: {failure}")
    return read_case(folder)


def _slack(frames: Sequence[np.ndarray]) -> float:
    return float(f"{float_slack(frames):.2g}") if frames[0].dtype.kind in "fc" else 0
