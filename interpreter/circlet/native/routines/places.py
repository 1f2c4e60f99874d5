"""Small routines that work out indices and shapes, one for each item."""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.routine import Address, Integer, Routine
from circlet.native.routines.ranking import bisect


class ReversedPlaces(Routine):
    """Where each step of a sequence comes from once its head is reversed. Fails on a bad length."""

    dtype: str

    class Record(NamedTuple):
        lengths: Address
        places: Address  # int32 [sequences, steps]
        steps: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        with code.loop(begin, end) as item:
            length = record.lengths.of(self.dtype)[item // record.steps].to(np.int64)
            with code.when((length < 0) | (length > record.steps)):
                code.finish(1)
            step = item % record.steps
            place = code.select(step < length, length - 1 - step, step)
            record.places.of(np.int32)[item] = place.to(np.int32)


class FindKeys(Routine):
    """The first place of each wanted key among rising ones, or -1."""

    wanted_dtype: str
    key_dtype: str

    class Record(NamedTuple):
        wanted: Address
        keys: Address
        order: Address  # int32: each key's place before they were sorted, if they had to be
        places: Address  # int32
        hits: Address  # uint8
        key_count: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        keys = record.keys.of(self.key_dtype)
        with code.loop(begin, end) as item:
            wanted = record.wanted.of(self.wanted_dtype)[item].to(np.int64)
            first = bisect(
                code, record.key_count, lambda middle: keys[middle].to(np.int64) < wanted
            )
            place = code.variable(code.constant(-1, np.int32))
            with (
                code.when(first < record.key_count),
                code.when(keys[first].to(np.int64).equals(wanted)),
            ):
                place.value = first.to(np.int32)
                with code.when(record.order.address().differs(0)):
                    place.value = record.order.of(np.int32)[first]
            record.places.of(np.int32)[item] = place.value
            record.hits[item] = (place.value >= 0).to(np.uint8)


class BroadcastShapes(Routine):
    """Fails if two lengths differ and neither is 1."""

    dtype: str

    class Record(NamedTuple):
        target: Address
        first: Address
        second: Address
        first_rank: Integer
        second_rank: Integer
        rank: Integer

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        def length_of(shape: Pointer, axis: Value) -> Value:
            length = code.variable(code.constant(1, self.dtype))
            with code.when(axis >= 0):
                length.value = shape.of(self.dtype)[axis]
            return length.value

        with code.loop(begin, end) as axis:
            first = length_of(record.first, axis + record.first_rank - record.rank)
            second = length_of(record.second, axis + record.second_rank - record.rank)
            with code.when(first.differs(second) & first.differs(1) & second.differs(1)):
                code.finish(1)
            record.target.of(self.dtype)[axis] = code.select(first.equals(1), second, first)
