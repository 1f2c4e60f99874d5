"""A run of a model on files, and the classes that it found."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from circlet.arguments import checked
from circlet.data.formats.access import check_new_folder
from circlet.data.formats.arrays import archive_keys, write_npz
from circlet.data.formats.cases import Run
from circlet.data.shapes import batched, long_axes
from circlet.data.sources import Source, assign_inputs
from circlet.errors import InputError
from circlet.interpreter import Interpreter
from circlet.model import Shape, TensorSpec
from circlet.values import dequantize
from circlet.workbench.dump import run_and_dump
from circlet.workbench.entry_point import EntryPoint
from circlet.workbench.inputs import InputOptions, read_inputs
from circlet.workbench.kinds import Kind, may_be_scores, tensor_kinds
from circlet.workbench.progress import Report
from circlet.workbench.stream import Stream, run_stream


class Output(NamedTuple):
    name: str
    values: np.ndarray  # real ones, unless stored ones were asked for
    stored: np.ndarray
    labels: Sequence[str] = ()  # those that are embedded in the model
    kind: Kind = Kind.NUMBERS
    classes: int = 0  # how many a sample would have scores for; 0 if it cannot be a row of such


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
    dump: str | PathLike | None = None,
    report: Report | None = None,
) -> list[Output]:
    """Takes inputs as `circlet run` does. A stream's outputs have the frames as first axis."""
    if stream and dump:
        raise InputError("a dump holds one run, so it does not go with a stream")
    entry = EntryPoint(net, signature)
    options = (options or InputOptions()).for_model(net.model, entry.subgraph)
    sources = assign_inputs(inputs, stream.fed(entry) if stream else entry.inputs, seed)
    if stream:
        results = _stack(run_stream(entry, sources, options, stream, report), entry.outputs)
    elif dump:
        check_new_folder(Path(dump))
        results = run_and_dump(entry, read_inputs(sources, entry.inputs, options), Path(dump))
    else:
        results = entry.run(read_inputs(sources, entry.inputs, options))
    outputs, kinds = [], tensor_kinds(net.model.subgraphs[entry.subgraph])
    for spec, stored in zip(entry.outputs, results, strict=True):
        values = stored if options.raw else dequantize(stored, batched(spec) if stream else spec)
        kind, labels = kinds[spec.index], options.embedded_labels(net.model, spec)
        classes = _row_length(stored.shape, spec, bool(stream)) if may_be_scores(kind, spec) else 0
        outputs.append(Output(spec.name, values, stored, labels, kind, classes))
    return outputs


@checked
def save_outputs(path: str | PathLike, outputs: Sequence[Output]) -> None:
    keys = archive_keys([output.name for output in outputs], "output")
    write_npz(Path(path), {key: output.values for key, output in zip(keys, outputs, strict=True)})


@checked
def top_classes(
    outputs: Sequence[Output], labels: Sequence[str] | None = None, count: int = 5
) -> list[Ranking | None]:
    """A ranking for each output that has one score for each label, and None for the others."""
    if count < 1:
        raise InputError(f"the count is {count}, expected a whole number from 1")
    rankings = [_rank(output, labels or output.labels, count) for output in outputs]
    if labels and all(ranking is None for ranking in rankings):
        shapes = ", ".join(f"{o.name!r} {list(o.values.shape)} ({o.kind.value})" for o in outputs)
        if not any(output.classes for output in outputs):
            raise InputError(f"labels need an output with a score for each class, not {shapes}")
        raise InputError(
            f"there are {len(labels)} labels, the first {labels[0]!r} and the last {labels[-1]!r}, "
            f"but no output has that many scores: {shapes}; give each class one line, with no "
            "title, header or other line unless the classes have indices"
        )
    return rankings


def _stack(runs: Iterable[Run], specs: Sequence[TensorSpec]) -> list[np.ndarray]:
    """Each output's frames. An array for each frame would take more memory than its values."""
    stacks: list[np.ndarray] = []
    for number, run in enumerate(runs):
        stacks = stacks or [np.empty((1, *frame.shape), frame.dtype) for frame in run.outputs]
        for position, (frame, stack) in enumerate(zip(run.outputs, stacks, strict=True)):
            if frame.shape != stack.shape[1:]:
                raise InputError(
                    f"output {specs[position].name!r} has shape {list(frame.shape)} in frame "
                    f"{number}, expected {list(stack.shape[1:])} as in frame 0"
                )
            if number == len(stack):
                stacks[position] = np.concatenate([stack, stack])
            stacks[position][number, ...] = frame
    return [stack[: number + 1] for stack in stacks]


def _row_length(shape: Shape, spec: TensorSpec, is_stream: bool) -> int:
    """Besides samples and classes there may be axes of length 1, as after a 1x1 convolution."""
    is_column = long_axes(shape) == spec.shape_signature[:1] == shape[:1]
    has_samples = is_stream or (len(shape) > 1 and not is_column)
    row = long_axes(shape[has_samples:])
    return max(row, default=1) if len(row) <= 1 else 0


def _rank(output: Output, labels: Sequence[str], count: int) -> Ranking | None:
    if not labels or len(labels) != output.classes:
        return None
    rows = output.values.reshape(-1, len(labels))
    orders = np.argsort(-rows.astype(np.float64), kind="stable")[:, :count]
    return [
        [ClassScore(number, labels[number], row[number].item()) for number in order]
        for row, order in zip(rows, orders.tolist(), strict=True)
    ]
