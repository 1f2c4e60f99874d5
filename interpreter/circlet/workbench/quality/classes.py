"""Classes: their numbers from a data set's names, and how often a model finds them."""

import logging
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from circlet.data.formats.columns import Column, listed_column
from circlet.data.formats.headings import loosely
from circlet.data.formats.tables import is_number, parse_number
from circlet.data.roles import DataSet, is_one_hot
from circlet.data.shapes import long_axes
from circlet.errors import ExecutionError, InputError
from circlet.model import TensorSpec
from circlet.workbench.kinds import Kind, has_plain_integers, label_of, tells_class

logger = logging.getLogger("circlet.data")

_MISTAKES_KEPT = 20


@dataclass(frozen=True)
class ClassResult:
    index: int
    label: str
    samples: int
    precision: float | None
    recall: float | None


@dataclass(frozen=True)
class Mistake:
    sample: str
    true: int
    predicted: int


@dataclass(frozen=True)
class Accuracy:
    output: str
    correct: int
    top1: float
    top5: float | None  # None with five scores or fewer
    ties: int  # samples whose best score is shared; the lowest class is taken
    classes: list[ClassResult] = field(repr=False)  # those that are true or predicted somewhere
    confusion: np.ndarray = field(repr=False)  # true by predicted, in the order of `classes`
    mistakes: list[Mistake] = field(repr=False)  # the first few


@dataclass
class Tally:
    pairs: Counter[tuple[int, int]] = field(default_factory=Counter)
    top5: int = 0
    ties: int = 0
    mistakes: list[Mistake] = field(default_factory=list)

    def add(
        self, real: np.ndarray, true: np.ndarray, names: Sequence[str], spec: TensorSpec
    ) -> None:
        """`real` has each sample's output."""
        scores = real.reshape(len(true), -1)
        if scores.shape[1] != math.prod(spec.shape):
            raise InputError(
                f"output {spec.name!r} has shape {list(real.shape[1:])}, "
                f"expected the scores of one sample, {list(spec.shape)}"
            )
        if np.isnan(scores).any():
            raise ExecutionError(f"output {spec.name!r} has NaN among its scores")
        predicted = self._rank(scores, true) if scores.shape[1] > 1 else _decide(scores[:, 0], spec)
        pairs = list(zip(true.tolist(), predicted.tolist(), strict=True))
        self.pairs.update(pairs)
        self.mistakes += [
            Mistake(names[k], *pairs[k]) for k in np.flatnonzero(true != predicted).tolist()
        ]

    def merge(self, other: "Tally") -> None:
        self.pairs.update(other.pairs)
        self.top5 += other.top5
        self.ties += other.ties
        self.mistakes = (self.mistakes + other.mistakes)[:_MISTAKES_KEPT]

    def accuracy(self, spec: TensorSpec, labels: Sequence[str]) -> Accuracy:
        seen = sorted({index for pair in self.pairs for index in pair})
        confusion = np.zeros((len(seen), len(seen)), np.int64)
        confusion[*np.searchsorted(seen, list(self.pairs)).T] = list(self.pairs.values())
        counts = [confusion.diagonal(), confusion.sum(1), confusion.sum(0)]
        classes = [
            ClassResult(
                index,
                label_of(index, labels),
                true,
                right / predicted if predicted else None,
                right / true if true else None,
            )
            for index, (right, true, predicted) in zip(
                seen, np.transpose(counts).tolist(), strict=True
            )
        ]
        correct, total = int(confusion.trace()), self.pairs.total()
        top5 = self.top5 / total if math.prod(spec.shape) > 5 else None
        return Accuracy(
            spec.name, correct, correct / total, top5, self.ties, classes, confusion, self.mistakes
        )

    def _rank(self, scores: np.ndarray, true: np.ndarray) -> np.ndarray:
        own = np.take_along_axis(scores, true[:, np.newaxis], 1)
        is_earlier = np.arange(scores.shape[1]) < true[:, np.newaxis]
        ahead = np.count_nonzero((scores > own) | ((scores == own) & is_earlier), axis=1)
        self.top5 += int(np.count_nonzero(ahead < 5))
        self.ties += int(np.count_nonzero((scores == scores.max(1, keepdims=True)).sum(1) > 1))
        return scores.argmax(1)


def _decide(values: np.ndarray, spec: TensorSpec) -> np.ndarray:
    """A single value is the class itself, or else the probability of class 1."""
    if values.dtype.kind in "biu":
        return values.astype(np.int64)
    if outside := values[(values < 0) | (values > 1)].tolist():
        raise InputError(
            f"output {spec.name!r} is {outside[0]:g}, expected a probability from 0 to 1; "
            "if the data holds values and not classes, give --expected"
        )
    return (values > 0.5).astype(np.int64)


def choose_scores(outputs: Sequence[TensorSpec], kinds: Mapping[int, Kind]) -> int:
    """The position of the output that tells the class."""
    vectors = [k for k, spec in enumerate(outputs) if tells_class(kinds[spec.index], spec)]
    if len(vectors) != 1:
        listed = ", ".join(f"{s.name!r} {list(s.shape)} ({kinds[s.index].value})" for s in outputs)
        advice = "choose with --output" if vectors else "compare values with --expected"
        raise InputError(f"classes need one output with a row of scores, not {listed}: {advice}")
    return vectors[0]


def check_order(accuracy: Accuracy) -> None:
    """Of names that were only sorted. Classes that take each other's places show a wrong guess."""
    counts = accuracy.confusion
    taken = {k: int(row.argmax()) for k, row in enumerate(counts) if row.max() > row[k]}
    while (closed := {k: other for k, other in taken.items() if other in taken}) != taken:
        taken = closed
    for true, other in taken.items():
        raise InputError(
            "the model does not seem to number its classes in their names' sorted order, since "
            f"{accuracy.classes[true].label!r} would mostly be taken for "
            f"{accuracy.classes[other].label!r}: give their order with --labels"
        )


def number_classes(
    data: DataSet, column: Column, spec: TensorSpec, kind: Kind, labels: Sequence[str]
) -> tuple[Column, Sequence[str]]:
    """The column as class numbers, and the classes' names."""
    count = math.prod(spec.shape)
    if count == 1:
        count = (len(labels) or 2**31) if has_plain_integers(spec) else 2
    if labels and len(labels) != count:
        raise InputError(
            f"there are {len(labels)} labels, the first {labels[0]!r} and the last {labels[-1]!r}, "
            f"but output {spec.name!r} has {count} classes"
        )
    values = _read_classes(data, column, count)
    if values.dtype.kind in "SUO":
        values, labels = _from_names(data, values, count, labels)
    if values.dtype.kind not in "biuf":
        raise InputError(f"{column.name!r} is {values.dtype}, expected class numbers or names")
    is_valid = (values >= 0) & (values.astype(float) < count) & (values == np.floor(values))
    for index in np.flatnonzero(~is_valid)[:1]:
        raise InputError(
            f"{data.name_of(index)}: its class in {column.name!r} is {values[index]}, "
            f"expected a whole number from 0 to {count - 1}; for other targets give --expected"
        )
    highest = max(int(values.max()), 1)
    is_covered = long_axes(column.shape) or 2 * (highest + 1) > math.prod(spec.shape)
    if kind is Kind.NUMBERS and not is_covered:
        raise InputError(
            f"the classes in {column.name!r} only go up to {highest}, and nothing shows that the "
            f"{count} values of output {spec.name!r} are scores of classes. If they are, name all "
            "classes with --labels; if not, compare values with --expected"
        )
    return listed_column(column.name, values.astype(np.int64)), labels


def _read_classes(data: DataSet, column: Column, count: int) -> np.ndarray:
    if long_axes(column.shape) not in ((), (count,)):
        raise InputError(
            f"{column.name!r} has shape {list(column.shape)} for a sample, "
            f"expected one class or a one-hot row of {count}"
        )
    parts: list[np.ndarray] = []
    for batch in column.batches(1024):
        rows = np.reshape(batch, (len(batch), -1))
        if rows.shape[1] > 1 and not (are_hot := is_one_hot(rows)).all():
            name = data.name_of(sum(map(len, parts)) + int(are_hot.argmin()))
            raise InputError(f"{name}: its row in {column.name!r} is not one-hot; see --expected")
        parts.append(rows.argmax(1) if rows.shape[1] > 1 else rows[:, 0])
    return np.concatenate(parts)


def _from_names(
    data: DataSet, values: np.ndarray, count: int, labels: Sequence[str]
) -> tuple[np.ndarray, Sequence[str]]:
    distinct, firsts, places = np.unique(values, return_index=True, return_inverse=True)
    names = [n.decode(errors="replace") if isinstance(n, bytes) else n for n in distinct.tolist()]
    numbers: Sequence[float | None] = _look_up(names, labels)
    wholes = [parse_number(n) if _is_whole(n) else None for n in names]
    if None in numbers and None not in wholes:
        numbers = wholes
    if None not in numbers:
        return np.array(numbers)[places], labels
    counts = np.bincount(places)
    if counts[[whole is not None for whole in wholes]].sum() > len(values) / 2:
        odd, problem = wholes.index(None), "is no whole number, as the others are"
    elif labels:
        odd, problem = numbers.index(None), "is not exactly one of the labels"
    elif order := _sorted_order(names, counts, count):
        logger.info("without --labels, the classes are numbered in sorted order from %r", order[0])
        return np.array(_look_up(names, order))[places], order
    else:
        odd, found = int(counts.argmin()), len(set(map(loosely, names)))
        problem = f"is one of {found} names for {count} classes: give their order with --labels"
    raise InputError(f"{data.name_of(firsts[odd])}: its class {names[odd]!r} {problem}")


def _sorted_order(names: Sequence[str], counts: np.ndarray, count: int) -> list[str]:
    """The commonest spelling of each class, if there is one for each of the model's."""
    spellings = {loosely(names[k]): names[k] for k in counts.argsort(kind="stable").tolist()}
    is_complete = len(spellings) == count and "" not in spellings
    return sorted(spellings.values()) if is_complete else []


def _is_whole(name: str) -> bool:
    # 1,000 may be a thousand.
    return is_number(name) and not name.endswith(",000") and float(parse_number(name)).is_integer()


def _look_up(names: Sequence[str], labels: Sequence[str]) -> list[int | None]:
    """As spelt, or else regardless of case and of underscores for spaces, as in folders' names."""
    exact, loose = _unique_places(labels), _unique_places(list(map(loosely, labels)))
    return [exact.get(name, loose.get(loosely(name))) for name in names]


def _unique_places(names: Sequence[str]) -> dict[str, int]:
    counts = Counter(names)
    return {name: place for place, name in enumerate(names) if name and counts[name] == 1}
