"""Suppression within each class and one ranking of all, around the routines of `suppression.py`.

A candidate is a box in a class, numbered as its score is.
"""

from typing import Any, NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Value
from circlet.native.routine import Address, Integer, Routine
from circlet.native.routines.boxes import KeptBoxes
from circlet.native.routines.ranking import place_of
from circlet.native.routines.suppression import Search, Suppress, sorted_corners


class SuppressByClass(Suppress):
    """Fails unless the limit of the overlap is between 0 and 1."""

    has_ordered_ties = False

    class OwnRecord(NamedTuple):
        corners: Address
        sharing: Integer  # how many candidates in turn have the same corners
        class_count: Integer
        most_overlap: Address
        per_class: Integer

    def emit(self, code: Code, record: Any, begin: Value, end: Value) -> None:
        limit = record.most_overlap.of(np.float32)[0]
        with code.when(((limit >= 0) & (limit <= 1)) ^ 1):
            code.finish(1)
        super().emit(code, record, begin, end)

    def visit(self, code: Code, record: Any, search: Search, key: Value) -> None:
        number = place_of(key)
        place = (search.item * record.candidates + number) // record.sharing
        box, label = sorted_corners(code, record.corners, place), number % record.class_count
        limits = record.most_overlap.of(np.float32)[0], record.per_class
        self.keep_in_class(code, search, box, number, label, *limits)


class WriteCombined(Routine):
    """An item is a row of the outputs. A box has its corners in the order in which they came."""

    class Record(NamedTuple):
        boxes: Address
        scores: Address
        classes: Address
        rows: Integer  # of an image
        corners: Address
        sharing: Integer
        table: Address  # of scores
        limits: Address  # float32: low and high, for the corners
        kept: Address
        capacity: Integer
        counts: Address
        candidates: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        boxes, scores, classes = (output.of(np.float32) for output in record[:3])
        limits = [record.limits.of(np.float32)[side] for side in (0, 1)]
        with code.loop(begin, end) as item:
            image, row = item // record.rows, item % record.rows
            boxes[4 * item] = code.constant(0, np.float32, 4)
            classes[item] = scores[item] = code.constant(0, np.float32)
            with code.when(row < record.counts.of(np.int32)[2 * image + 1].to(np.int64)):
                kept = KeptBoxes.of_image(code, record, image)
                number = image * record.candidates + kept.numbers[row].to(np.int64)
                corners = record.corners.of(np.float32) + 4 * (number // record.sharing)
                boxes[4 * item] = code.clamp(corners.load(4), *limits)
                scores[item] = record.table.of(np.float32)[number]
                classes[item] = kept.classes[row].to(np.float32)
