"""What a model's outputs gave, and the names of their classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from circlet.data.roles import Clock
from circlet.errors import InputError
from circlet.workbench.kinds import Kind


class Output(NamedTuple):
    """What one of a model's outputs gave."""

    name: str
    values: np.ndarray  # real ones, unless stored ones were asked for
    stored: np.ndarray
    labels: Sequence[str] = ()  # those that are embedded in the model
    kind: Kind = Kind.NUMBERS
    classes: int = 0  # how many a sample would have scores for; 0 if it cannot be a row of such
    samples: Sequence[str] = ()  # the names along the first axis, for a data set
    clock: Clock | None = None  # where the frames along the first axis lie, for one recording

    def __repr__(self) -> str:
        with np.printoptions(threshold=12, edgeitems=3, precision=4):
            shown = " ".join(str(self.values).split())
        return f"<Output {self.name!r}: {self.values.dtype}{list(self.values.shape)} {shown:.200}>"


def class_names(outputs: Sequence[Output], labels: Sequence[str] | None) -> list[Sequence[str]]:
    """For each output that has scores. Without labels those are a softmax's, or a single one."""
    check_labels(outputs, labels)

    def names(output: Output) -> Sequence[str]:
        if known := ranked_by(output, labels):
            return known
        if output.classes == 1:
            return [output.name]
        return list(map(str, range(output.classes))) if output.kind is Kind.SCORES else []

    return list(map(names, outputs))


def ranked_by(output: Output, labels: Sequence[str] | None) -> Sequence[str]:
    """The given labels or else its own, if it has a score for each."""
    names = labels or output.labels
    return names if len(names) == output.classes else ()


def best_first(rows: np.ndarray) -> np.ndarray:
    """The classes of each row of scores. The lower of equals comes first, and NaN last."""
    return np.argsort(-rows.astype(np.float64), kind="stable")


def check_labels(outputs: Sequence[Output], labels: Sequence[str] | None) -> None:
    if labels and all(output.classes != len(labels) for output in outputs):
        shapes = ", ".join(f"{o.name!r} {list(o.values.shape)} ({o.kind.value})" for o in outputs)
        if not any(output.classes for output in outputs):
            raise InputError(f"labels need an output with a score for each class, not {shapes}")
        raise InputError(
            f"there are {len(labels)} labels, the first {labels[0]!r} and the last {labels[-1]!r}, "
            f"but no output has that many scores: {shapes}; give each class one line, with no "
            "title, header or other line unless the classes have indices"
        )
