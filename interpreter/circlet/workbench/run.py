"""Runs of a model on files, and the classes that they found."""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from circlet.arguments import check_positive, checked
from circlet.data.formats.arrays import archive_keys, write_npz
from circlet.data.options import InputOptions
from circlet.data.roles import Keys
from circlet.data.sources import Source
from circlet.interpreter import Interpreter
from circlet.workbench.entry_point import EntryPoint
from circlet.workbench.outputs import Output, best_first, check_labels, ranked_by
from circlet.workbench.progress import Report
from circlet.workbench.run_loop import Runs
from circlet.workbench.stream import Stream


class ClassScore(NamedTuple):
    number: int
    label: str
    score: float


Ranking = list[list[ClassScore]]  # for each sample of the batch, the best class first


@checked
def run_files(
    net: Interpreter,
    inputs: Sequence[str | Source],
    options: InputOptions | None = None,
    *,
    signature: str | None = None,
    seed: int | None = None,
    stream: Stream | None = None,
    each: bool = False,
    keys: Keys | None = None,
    limit: int | None = None,
    dump: str | PathLike | None = None,
    report: Report | None = None,
) -> list[Output]:
    """Takes inputs as `circlet run` does. Frames or samples become the outputs' first axis."""
    runs = Runs(EntryPoint(net, signature), inputs, options, stream, each, seed, keys)
    return runs.dump(Path(dump)) if dump else runs.gather(limit, report)


@checked
def run_batches(
    net: Interpreter,
    inputs: Sequence[str | Source],
    options: InputOptions | None = None,
    *,
    signature: str | None = None,
    seed: int | None = None,
    stream: Stream | None = None,
    keys: Keys | None = None,
    limit: int | None = None,
    report: Report | None = None,
) -> Iterator[list[Output]]:
    """A data set's or a stream's outputs a few samples at a time, in constant memory."""
    runs = Runs(EntryPoint(net, signature), inputs, options, stream, True, seed, keys)
    return map(runs.outputs, runs.batches(limit, report))


@checked
def save_outputs(path: str | PathLike, outputs: Sequence[Output]) -> None:
    """As an .npz file."""
    keys = archive_keys([output.name for output in outputs], "output")
    write_npz(Path(path), {key: output.values for key, output in zip(keys, outputs, strict=True)})


@checked
def top_classes(
    outputs: Sequence[Output], labels: Sequence[str] | None = None, count: int = 5
) -> list[Ranking | None]:
    """A ranking for each output that has one score for each label, and None for the others."""
    check_positive(count=count)
    check_labels(outputs, labels)
    return [_rank(output, ranked_by(output, labels), count) for output in outputs]


def _rank(output: Output, labels: Sequence[str], count: int) -> Ranking | None:
    if not labels:
        return None
    rows = output.values.reshape(-1, len(labels))
    orders = best_first(rows)[:, :count]
    return [
        [ClassScore(number, labels[number], row[number].item()) for number in order]
        for row, order in zip(rows, orders.tolist(), strict=True)
    ]
