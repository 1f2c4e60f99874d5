"""Holds a model's results against the stored ones of a case folder."""

import time
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from circlet.arguments import checked
from circlet.data.formats.arrays import type_name
from circlet.data.formats.cases import Case, CaseResult, Run, find_cases, read_case
from circlet.errors import CircletError, InputError
from circlet.interpreter import Interpreter
from circlet.targets import check_target
from circlet.workbench.progress import Report


@checked
def check_cases(
    roots: str | PathLike | Iterable[str | PathLike],
    report: Report | None = None,
    *,
    target: str | None = None,
) -> list[CaseResult]:
    """Checks every case at or below the roots. `report(done, total)` follows the progress.

    A `target` takes the place of each case's own.
    """
    if target is not None:
        check_target(target)
    folders = find_cases(map(Path, [roots] if isinstance(roots, str | PathLike) else roots))
    results: list[CaseResult] = []
    for folder in folders:
        if report:
            report(len(results), len(folders))
        start = time.perf_counter()
        results.append(CaseResult(folder, check_case(folder, target), time.perf_counter() - start))
    return results


def check_case(folder: Path, target: str | None = None) -> str | None:
    """Why the case fails, or None if it passes."""
    try:
        case = read_case(folder)
        return _check(case, target or case.target)
    except CircletError as error:
        return str(error)
    except Exception as error:  # a fault of circlet's own fails this case, not the ones after it
        return f"internal error: {type(error).__name__}: {error}"


def check_tolerance(tolerance: float | None) -> None:
    if tolerance is not None and not 0 <= tolerance < np.inf:
        raise InputError(f"the tolerance is {tolerance}, expected a finite number from 0")


def float_slack(arrays: Iterable[np.ndarray]) -> float:
    """Room for another order of summation: a ten-thousandth of the largest value."""
    sizes = (np.abs(array[np.isfinite(array)]).max(initial=0) for array in arrays)
    return 1e-4 * float(max(sizes))


def output_tolerances(runs: Sequence[Run], given: float | None) -> list[float]:
    """For each output of runs that are to be repeated elsewhere: none for integers, by default."""

    def slack(frames: Sequence[np.ndarray]) -> float:
        return float(f"{float_slack(frames):.2g}") if frames[0].dtype.kind in "fc" else 0

    by_output = zip(*(run.outputs for run in runs), strict=True)
    return [slack(frames) if given is None else given for frames in by_output]


def find_difference(
    actual: np.ndarray, expected: np.ndarray, relative: float, absolute: float
) -> str | None:
    if actual.shape != expected.shape:
        return f"the shape is {list(actual.shape)}, expected {list(expected.shape)}"
    if type_name(actual) != type_name(expected):
        return f"the type is {type_name(actual)}, expected {type_name(expected)}"
    if expected.dtype.kind in "fc" or (expected.dtype.kind != "S" and (relative or absolute)):
        wide = np.result_type(expected, np.float64)
        agrees = np.isclose(actual.astype(wide), expected.astype(wide), relative, absolute, True)
    else:
        agrees = actual == expected.astype(actual.dtype)
    if np.all(agrees):
        return None
    places = np.argwhere(np.logical_not(agrees))
    first = tuple(places[0].tolist())
    return (
        f"{len(places)} of {expected.size} values differ; "
        f"at {list(first)} it is {actual[first]!s}, expected {expected[first]!s}"
    )


def _check(case: Case, target: str) -> str | None:
    try:
        # Stored results vouch for their inputs' shapes, whatever the model declares.
        net = Interpreter(case.model, target=target, resizable=not case.expects_error)
        results = [net.run(*inputs) for inputs in case.inputs]
    except CircletError as error:
        return None if case.expects_error else str(error)
    if case.expects_error:
        return "it ran, but an error was expected"
    for run, (outputs, expected) in enumerate(zip(results, case.outputs, strict=True)):
        if len(outputs) != len(expected):
            return f"the model has {len(outputs)} outputs, expected {len(expected)}"
        for position, absolute in enumerate(case.absolute_tolerances):
            pair = outputs[position], expected[position]
            if difference := find_difference(*pair, case.relative_tolerance, absolute):
                return f"run {run}, output {position}: {difference}"
    return None
