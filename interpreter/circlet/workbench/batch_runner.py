"""Runs a job on each batch of a data set, here or in workers. Errors and notes name the sample."""

import logging
from collections.abc import Callable, Sequence
from contextlib import closing
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from circlet.data.feeds import naming_errors
from circlet.data.fits import FitTotals
from circlet.data.roles import Batch, DataSet
from circlet.interpreter import Interpreter
from circlet.units import Fit
from circlet.workbench.parallel.workers import map_batches
from circlet.workbench.progress import Report

logger = logging.getLogger("circlet.data")

Measure = Callable[[Batch], tuple[Any, list[Fit]]]  # a result, and how the inputs fitted
_Notes = dict[tuple[int, str], str]  # by level and wording
_notes: ContextVar[_Notes] = ContextVar("notes")


@dataclass(frozen=True)
class BatchRunner:
    """How much of a data set is run, and where."""

    limit: int | None = None
    jobs: int = 1
    dask: str | None = None
    report: Report | None = None

    def run(
        self,
        measure: Measure,
        merge: Callable[[Any], None],
        data: DataSet,
        nets: Sequence[Interpreter],
    ) -> int:
        """`measure` may run in a worker. `merge` gets its results here, in the samples' order."""
        total, done, said, units = data.count_within(self.limit), 0, set(), FitTotals()
        specs = [spec for net in nets for spec in (*net.inputs, *net.outputs)]
        with (
            closing(data.batches(specs, total)) as batches,
            closing(map_batches(_Job(measure), batches, self.jobs, self.dask)) as results,
        ):
            for count, (result, fits), notes in results:
                for (level, wording), message in notes.items():
                    if wording not in said:
                        said.add(wording)
                        logger.log(level, "%s", message)
                merge(result)
                units.add(fits)
                done += count
                if self.report:
                    self.report(done, total)
        units.check()
        return total


@dataclass(frozen=True)
class _Job:
    measure: Measure

    def __call__(self, batch: Batch) -> tuple[int, Any, _Notes]:
        logging.getLogger("circlet.inputs").addFilter(_hold_note)  # once: it ignores repeats
        notes: _Notes = {}
        token = _notes.set(notes)
        try:
            result = naming_errors(self.measure, batch)
        finally:
            _notes.reset(token)
        for level, wording in notes:
            if level >= logging.WARNING:
                span = " to ".join(dict.fromkeys([batch.names[0], batch.names[-1]]))
                notes[level, wording] = f"first in {span}: {notes[level, wording]}"
        return len(batch.names), result, notes


def _hold_note(record: logging.LogRecord) -> bool:
    """What the readers say of each sample is said once, and also reaches us from a worker."""
    notes = _notes.get(None)
    if notes is not None:
        notes.setdefault((record.levelno, str(record.msg)), record.getMessage())
    return notes is None
