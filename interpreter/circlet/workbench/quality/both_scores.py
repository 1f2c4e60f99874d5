"""The accuracy of two models, where the data that they are compared on has classes."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from circlet.data.roles import DataSet, for_limit
from circlet.errors import InputError
from circlet.model import TensorSpec
from circlet.workbench.kinds import Kind
from circlet.workbench.quality.classes import (
    Accuracy,
    Tally,
    check_order,
    choose_scores,
    number_classes,
)

logger = logging.getLogger("circlet.diff")


class Scoring(NamedTuple):
    data: DataSet  # with numbered classes as its last column
    position: int  # of the pair of outputs that tell the class
    names: Sequence[str]
    is_order_guessed: bool


def find_scoring(
    open_with_answers: Callable[[], DataSet],
    outputs: Sequence[TensorSpec],
    kinds: Mapping[int, Kind],
    labels: Mapping[int, Sequence[str]],
    limit: int | None,
    is_asked_for: bool,
) -> Scoring | None:
    """Classes are an extra, so those that cannot be used stop nothing unless they were named."""
    data = None
    try:
        data = for_limit(open_with_answers(), limit)
        if not data.classes:
            return None
        spec = outputs[position := choose_scores(outputs, kinds)]
        known = labels[spec.index]
        classes, names = number_classes(data, data.classes, spec, kinds[spec.index], known)
    except InputError as error:
        if is_asked_for:
            raise
        if data:
            logger.info("no accuracy is given: %s", error)
        return None
    scored = replace(data, classes=classes, expected={}, masks=None)
    return Scoring(scored, position, names, bool(names and not known))


def accuracies(
    scoring: Scoring, tallies: Sequence[Tally], specs: Sequence[TensorSpec], samples: int
) -> tuple[Accuracy, Accuracy] | None:
    try:
        if any(tally.pairs.total() != samples for tally in tallies):
            raise InputError("the output is no row of scores for every sample")
        first, second = (t.accuracy(s, scoring.names) for t, s in zip(tallies, specs, strict=True))
        if scoring.is_order_guessed:
            check_order(first)
    except InputError as error:
        logger.info("no accuracy is given: %s", error)
        return None
    return first, second
