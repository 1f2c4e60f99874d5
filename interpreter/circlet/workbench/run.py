"""One run of a model on files, and the classes that it found."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from circlet.errors import InputError
from circlet.files.arrays import archive_keys, write_npz
from circlet.interpreter import Interpreter
from circlet.values import dequantize
from circlet.workbench.inputs import InputOptions, read_inputs


class Output(NamedTuple):
    name: str
    values: np.ndarray


class ClassScore(NamedTuple):
    number: int
    label: str
    score: float


Ranking = list[list[ClassScore]]  # for each sample of the batch, the best class first


def run_files(
    net: Interpreter, paths: Sequence[Path], options: InputOptions | None = None
) -> list[Output]:
    """Takes a file for each input, in order. The results are real values unless `options.raw`."""
    options = options or InputOptions()
    results = net.run(*read_inputs(paths, net.inputs, options))
    return [
        Output(spec.name, values if options.raw else dequantize(values, spec))
        for spec, values in zip(net.outputs, results, strict=True)
    ]


def save_outputs(path: Path, outputs: Sequence[Output]) -> None:
    keys = archive_keys([output.name for output in outputs], "output")
    write_npz(path, {key: output.values for key, output in zip(keys, outputs, strict=True)})


def top_classes(
    outputs: Sequence[Output], labels: Sequence[str], count: int = 5
) -> list[Ranking | None]:
    """A ranking for each output that has one score for each label, and None for the others."""
    rankings = [_rank(output.values, labels, count) for output in outputs]
    if all(ranking is None for ranking in rankings):
        shapes = ", ".join(f"{name!r} {list(values.shape)}" for name, values in outputs)
        raise InputError(
            f"there are {len(labels)} labels, the first {labels[0]!r} and the last {labels[-1]!r}, "
            f"but no output has that many scores: {shapes}; give each class one line, with no "
            "title, header or other line unless the classes have indices"
        )
    return rankings


def _rank(values: np.ndarray, labels: Sequence[str], count: int) -> Ranking | None:
    # Besides the batch and the classes there may be axes of length 1, as after a 1x1 convolution.
    sample = values.shape[1:] if values.ndim > 1 and values.size != len(labels) else values.shape
    if values.dtype.kind not in "iuf" or not math.prod(sample) == len(labels) == max((1, *sample)):
        return None
    rows = values.reshape(-1, len(labels))
    orders = np.argsort(-rows.astype(np.float64), kind="stable")[:, :count]
    return [
        [ClassScore(number, labels[number], row[number].item()) for number in order]
        for row, order in zip(rows, orders.tolist(), strict=True)
    ]
