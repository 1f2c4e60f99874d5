"""Non-max suppression: candidates wait in a heap, and each is held against the boxes kept."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.flow import Variable
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Integer, Routine, extended_record
from circlet.native.routines.boxes import KeptBoxes, count_lanes
from circlet.native.routines.ranking import Heap, heap_cost, merit, place_of, ranked_key

_VISIT_COST = 128  # of a candidate, besides the heap and the comparisons
_HARD_COST, _SOFT_COST = 4, 64  # of a comparison


def _heap_of(code: Code, record: Any, item: Value, has_ordered_ties: bool) -> Heap:
    def precedes(first: Value, second: Value) -> Value:
        return first > second if has_ordered_ties else first >> 32 > second >> 32

    return Heap(code, record.heaps.of(np.int64) + item * record.candidates, precedes)


class Rank(Routine):
    """Puts the scores that pass into a heap. An item is an image, and a turn a candidate."""

    dtype: str
    # As the SSD operator: a score may equal the threshold, and the earlier wins a tie.
    is_ssd: bool

    class Record(NamedTuple):
        scores: Address
        threshold: Address  # float32, for stored scores
        heaps: Address  # int64 [images, candidates]
        counts: Address  # int32 [images, 2]: those in the heap, and those kept
        candidates: Integer
        start: Integer = 0
        stop: Integer = 0

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        threshold = record.threshold.of(np.float32)[0]
        with code.loop(begin, end) as item:
            heap = _heap_of(code, record, item, self.is_ssd)
            counts = record.counts.of(np.int32) + 2 * item
            size = code.variable(code.select(record.start > 0, counts[0], 0).to(np.int64))
            with code.loop(record.start, record.stop) as place:
                stored = record.scores.of(self.dtype)[item * record.candidates + place]
                score = stored.to(np.float32)
                with code.when(score >= threshold if self.is_ssd else score > threshold):
                    heap.push(size.value, ranked_key(merit(code, score), place))
                    size.value += 1
            counts[0], counts[1] = size.value.to(np.int32), code.constant(0, np.int32)


class Ranking(NamedTuple):
    """The fields with which the record of every `Suppress` ends."""

    heaps: Address  # these three are Rank's
    counts: Address
    candidates: Integer
    kept: Address  # the KeptBoxes of each image
    capacity: Integer
    most: Integer  # boxes to keep
    visit_cost: Integer
    start: Integer = 0
    stop: Integer = 0


class Search(NamedTuple):
    """The state of one image's suppression."""

    item: Value
    heap: Heap
    waiting: Variable
    kept: KeptBoxes
    taken: Variable  # how many are kept
    spent: Variable


class Suppress(Routine):
    """An item is an image. A turn is a unit of cost, since the scores decide what the work is."""

    OwnRecord: ClassVar[Any]  # a subclass's fields
    has_ordered_ties = True

    @property
    def Record(self) -> Any:
        return extended_record(self.OwnRecord, *Ranking.__annotations__.items())

    @staticmethod
    def visit_cost(candidates: int) -> int:
        return _VISIT_COST + heap_cost(candidates)

    def emit(self, code: Code, record: Any, begin: Value, end: Value) -> None:
        with code.loop(begin, end) as item:
            counts = record.counts.of(np.int32) + 2 * item
            kept = KeptBoxes.of_image(code, record, item)
            waiting, count = (code.variable(counts[place].to(np.int64)) for place in (0, 1))
            spent = code.variable(record.start)
            heap = _heap_of(code, record, item, self.has_ordered_ties)
            search = Search(item, heap, waiting, kept, count, spent)
            with code.forever() as leave_if:
                leave_if(waiting.value.equals(0) | count.value.equals(record.most))
                leave_if(spent.value >= record.stop)
                key = heap.pop(waiting.value)
                waiting.value -= 1
                spent.value += record.visit_cost
                self.visit(code, record, search, key)
            counts[0], counts[1] = waiting.value.to(np.int32), count.value.to(np.int32)

    def visit(self, code: Code, record: Any, search: Search, key: Value) -> None:
        """Decide on the best candidate, which has left the heap."""
        raise NotImplementedError

    def keep_in_class(
        self,
        code: Code,
        search: Search,
        box: Sequence[Value],
        number: Value,
        label: Value,
        most_overlap: Value,
        per_class: Value,
    ) -> None:
        """Keep a box unless its class is full, or has one that overlaps it by more than that."""
        kept, count, label = search.kept, search.taken.value, label.to(np.int32)
        covering, rivals = (code.variable(code.constant(0)) for _ in range(2))
        self.charge(search, count)
        with code.loop(0, count, code.lanes) as start:
            is_rival = (kept.classes + start).load(code.lanes).equals(label)
            covers = kept.overlaps(box, start, code.lanes) > most_overlap
            covering.value += count_lanes(code, covers & is_rival, count - start)
            rivals.value += count_lanes(code, is_rival, count - start)
        with code.when(covering.value.equals(0) & (rivals.value < per_class)):
            kept.add(count, box, number)
            kept.classes[count] = label
            search.taken.value += 1

    def most_cost(self, candidates: int, most: int) -> int:
        """The most that an image can take."""
        return (candidates + most) * self.visit_cost(candidates) + candidates * most * _HARD_COST

    def charge(self, search: Search, comparisons: Value) -> None:
        search.spent.value += comparisons * _HARD_COST


class SuppressCorners(Suppress):
    """For boxes given by any two opposite corners, in one image. It fails if sigma is negative."""

    is_soft: bool
    has_ordered_ties = False

    class OwnRecord(NamedTuple):
        corners: Address
        overlap_limit: Address
        score_limit: Address
        sigma: Address
        compared: Address  # int32, at first 0: how many kept boxes each has met, or -1 once kept
        indices: Address  # of the kept boxes
        final_scores: Address

    def most_cost(self, candidates: int, most: int) -> int:
        """A lowered candidate can come back once for each box that is kept."""
        returns = candidates * most * (self.visit_cost(candidates) + _SOFT_COST)
        return super().most_cost(candidates, most) + returns * self.is_soft

    def emit(self, code: Code, record: Any, begin: Value, end: Value) -> None:
        if self.is_soft:
            with code.when(record.sigma.of(np.float32)[0] < 0):
                code.finish(1)
        super().emit(code, record, begin, end)

    def visit(self, code: Code, record: Any, search: Search, key: Value) -> None:
        number, compared = place_of(key), record.compared.of(np.int32)
        first, box = compared[number].to(np.int64), sorted_corners(code, record.corners, number)
        worth = (key >> 32).to(np.int32)
        original = code.select(worth < 0, -worth | -(2**31), worth).view(np.float32)
        score, is_in = code.variable(original), code.variable(first >= 0)
        with code.when(is_in.value):
            self.charge(search, search.taken.value - first)
            with code.loop(first, search.taken.value, code.lanes) as start:
                overlaps = search.kept.overlaps(box, start, code.lanes)
                covers = overlaps >= record.overlap_limit.of(np.float32)[0]
                is_in.value &= count_lanes(code, covers, search.taken.value - start).equals(0)
        if self.is_soft:
            with code.when(is_in.value & (record.sigma.of(np.float32)[0] > 0)):
                self._lower(code, record, search, box, first, score, is_in)
        with code.when(is_in.value):
            compared[number] = search.taken.value.to(np.int32)
            with code.when(score.value.equals(original)):
                search.kept.add(search.taken.value, box, number)
                record.indices.of(np.int32)[search.taken.value] = number.to(np.int32)
                record.final_scores.of(np.float32)[search.taken.value] = original
                compared[number] = code.constant(-1, np.int32)
                search.taken.value += 1
            # A kept box goes back too, as in LiteRT, since that decides the order of later ties.
            search.heap.push(search.waiting.value, ranked_key(merit(code, score.value), number))
            search.waiting.value += 1

    def _lower(
        self,
        code: Code,
        record: Any,
        search: Search,
        box: Sequence[Value],
        first: Value,
        score: Variable,
        is_in: Variable,
    ) -> None:
        """For each box kept since `first`, the latest first, rounding to float32 every time."""
        gain = (-0.5 / record.sigma.of(np.float32)[0].to(np.float64)).to(np.float32)
        search.spent.value += (search.taken.value - first) * _SOFT_COST
        with code.loop(0, search.taken.value - first) as age:
            overlap = search.kept.overlaps(box, search.taken.value - 1 - age, 1)
            exponent = gain * overlap * overlap
            with code.when(exponent.differs(0)):
                score.value *= code.apply("exp", exponent.to(np.float64)).to(np.float32)
                is_in.value &= score.value > record.score_limit.of(np.float32)[0]


def sorted_corners(code: Code, corners: Pointer, number: Value) -> list[Value]:
    stored = [corners.of(np.float32)[4 * number + side] for side in range(4)]
    return [
        pick(stored[axis], stored[axis + 2])
        for pick in (code.minimum, code.maximum)
        for axis in (0, 1)
    ]
