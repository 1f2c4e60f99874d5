"""One pass over a data set in batches, with errors and notes that name the sample."""

import logging
import math
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NamedTuple

from circlet.data.formats.columns import Values
from circlet.errors import CircletError, InputError
from circlet.interpreter import Interpreter
from circlet.workbench.entry_point import keeping_state
from circlet.workbench.progress import Report
from circlet.workbench.quality.roles import DataSet
from circlet.workbench.quality.workers import map_batches

logger = logging.getLogger("circlet.data")

# A batch depends on the data and the model alone, so that sums do not depend on the workers.
_BATCH_SAMPLES = 64
_BATCH_VALUES = 65536

_Notes = dict[tuple[int, str], str]  # by level and wording
_notes: ContextVar[_Notes] = ContextVar("notes")


class Batch(NamedTuple):
    names: list[str]
    columns: list[Values]


@dataclass(frozen=True)
class Pass:
    """How much of a data set is run, and where."""

    limit: int | None = None
    jobs: int = 1
    dask: str | None = None
    report: Report | None = None

    def count(self, data: DataSet) -> int:
        if self.limit is not None and self.limit < 1:
            raise InputError(f"the limit is {self.limit}, expected a number of samples from 1")
        return min(data.count, self.limit or data.count)


def run_pass(
    measure: Callable[[Batch], Any],
    merge: Callable[[Any], None],
    data: DataSet,
    nets: Sequence[Interpreter],
    how: Pass,
) -> None:
    """`measure` may run in a worker. `merge` gets its results here, in the samples' order."""
    total, done, said = how.count(data), 0, set()
    with ExitStack() as stack:
        for net in nets:
            stack.enter_context(keeping_state(net))
        batches = stack.enter_context(closing(_batches(data, total, _batch_size(data, nets))))
        results = map_batches(_Job(measure), batches, how.jobs, how.dask)
        for count, result, notes in stack.enter_context(closing(results)):
            for (level, wording), message in notes.items():
                if wording not in said:
                    said.add(wording)
                    logger.log(level, "%s", message)
            merge(result)
            done += count
            if how.report:
                how.report(done, total)


def _batch_size(data: DataSet, nets: Sequence[Interpreter]) -> int:
    shapes = [spec.shape for net in nets for spec in (*net.inputs, *net.outputs)]
    largest = max(map(math.prod, [*shapes, *(column.shape for column in data.columns), ()]))
    return max(1, min(_BATCH_SAMPLES, _BATCH_VALUES // largest))


def _batches(data: DataSet, total: int, size: int) -> Generator[Batch, None, None]:
    with ExitStack() as stack:
        readers = [stack.enter_context(closing(column.batches(size))) for column in data.columns]
        for start in range(0, total, size):
            names = [data.name_of(index) for index in range(start, min(start + size, total))]
            yield Batch(names, [next(reader)[: len(names)] for reader in readers])


@dataclass(frozen=True)
class _Job:
    measure: Callable[[Batch], Any]

    def __call__(self, batch: Batch) -> tuple[int, Any, _Notes]:
        logging.getLogger("circlet.inputs").addFilter(_hold_note)  # once: it ignores repeats
        notes: _Notes = {}
        token = _notes.set(notes)
        try:
            result = self._measure(batch)
        finally:
            _notes.reset(token)
        for level, wording in notes:
            if level >= logging.WARNING:
                span = " to ".join(dict.fromkeys([batch.names[0], batch.names[-1]]))
                notes[level, wording] = f"first in {span}: {notes[level, wording]}"
        return len(batch.names), result, notes

    def _measure(self, batch: Batch) -> Any:
        try:
            return self.measure(batch)
        except CircletError as error:
            if len(batch.names) == 1:
                raise _named(error, batch.names[0]) from error.__cause__
            for k, name in enumerate(batch.names):  # to find the sample at fault
                self._measure(Batch([name], [values[k : k + 1] for values in batch.columns]))
            raise


def _named(error: CircletError, name: str) -> CircletError:
    is_named = str(error).partition(": ")[0].endswith(name)  # as by the reader of a file
    return error if is_named else type(error)(f"{name}: {error}")


def _hold_note(record: logging.LogRecord) -> bool:
    """What the readers say of each sample is said once, and also reaches us from a worker."""
    notes = _notes.get(None)
    if notes is not None:
        notes.setdefault((record.levelno, str(record.msg)), record.getMessage())
    return notes is None
