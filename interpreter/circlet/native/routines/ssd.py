"""The routines of an SSD's post-processing, around those of `suppression.py`."""

from typing import Any, NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Integer, Real, Routine
from circlet.native.routines.boxes import KeptBoxes
from circlet.native.routines.ranking import place_of
from circlet.native.routines.suppression import Search, Suppress


def _real(stored: Value, quantization: Pointer) -> Value:
    """`quantization` is a zero point and a scale, in float32."""
    if stored.dtype.kind == "f":
        return stored
    zero_point, scale = (quantization.of(np.float32)[place] for place in range(2))
    return (stored.to(np.float32) - zero_point) * scale


class CheckAnchors(Routine):
    """An item is an anchor. Fails if its height or width is negative."""

    dtype: str

    class Record(NamedTuple):
        anchors: Address
        quantization: Address

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        with code.loop(begin, end) as item:
            for side in (2, 3):
                size = _real(record.anchors.of(self.dtype)[4 * item + side], record.quantization)
                with code.when(size < 0):
                    code.finish(1)


class SuppressAnchors(Suppress):
    """A candidate is a class and an anchor. Its box is only decoded when its turn comes."""

    encoding_dtype: str
    anchor_dtype: str

    class OwnRecord(NamedTuple):
        encodings: Address  # [images, anchors, width]
        encoding_quantization: Address
        width: Integer
        anchors: Address
        anchor_quantization: Address
        anchor_count: Integer
        scales: Address  # float64: y, x, height, width
        most_overlap: Real
        per_class: Integer

    def visit(self, code: Code, record: Any, search: Search, key: Value) -> None:
        label, anchor = place_of(key) // record.anchor_count, place_of(key) % record.anchor_count
        box = self._decode(code, record, search.item, anchor)
        limits = record.most_overlap.to(np.float32), record.per_class
        self.keep_in_class(code, search, box, anchor, label, *limits)

    def _decode(self, code: Code, record: Any, item: Value, anchor: Value) -> list[Value]:
        """In float64, as the peers do."""
        row = item * record.anchor_count + anchor
        encoding = record.encodings.of(self.encoding_dtype) + row * record.width
        stored = record.anchors.of(self.anchor_dtype) + 4 * anchor
        moves = _real(encoding.load(4), record.encoding_quantization).to(np.float64)
        moves /= record.scales.of(np.float64).load(4)
        sides = _real(stored.load(4), record.anchor_quantization).to(np.float64)
        centre = (moves.part(0, 2) * sides.part(2, 2) + sides.part(0, 2)).to(np.float32)
        half = (0.5 * code.apply("exp", moves.part(2, 2)) * sides.part(2, 2)).to(np.float32)
        return [
            corner.part(axis, 1) for corner in (centre - half, centre + half) for axis in (0, 1)
        ]


class WriteDetections(Routine):
    """An item is a row of the outputs. A kept box has `stride` of them, and fills `labels`."""

    dtype: str

    class Record(NamedTuple):
        boxes: Address
        classes: Address
        scores: Address
        totals: Address
        rows: Integer  # of an image
        stride: Integer
        labels: Integer
        kept: Address
        capacity: Integer
        counts: Address
        best: Address  # int32: the classes of each kept box
        best_step: Integer  # from one image to the next
        table: Address  # the stored scores, from the first class that is no background
        quantization: Address
        anchor_count: Integer
        width: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        boxes, classes, scores, totals = (output.of(np.float32) for output in record[:4])
        with code.loop(begin, end) as item:
            image, row = item // record.rows, item % record.rows
            place, rank = row // record.stride, row % record.stride
            count = record.counts.of(np.int32)[2 * image + 1].to(np.int64)
            with code.when(row.equals(0)):
                totals[image] = count.to(np.float32)
            boxes[4 * item] = code.constant(0, np.float32, 4)
            classes[item] = scores[item] = code.constant(0, np.float32)
            with code.when((place < count) & (rank < record.labels)):
                kept = KeptBoxes.of_image(code, record, image)
                for side, pointer in enumerate(kept.sides(place)):
                    boxes[4 * item + side] = pointer.load()
                best = record.best.of(np.int32) + image * record.best_step
                label = best[place * record.labels + rank].to(np.int64)
                anchor = image * record.anchor_count + kept.numbers[place].to(np.int64)
                stored = record.table.of(self.dtype)[anchor * record.width + label]
                classes[item], scores[item] = (
                    label.to(np.float32),
                    _real(stored, record.quantization),
                )
