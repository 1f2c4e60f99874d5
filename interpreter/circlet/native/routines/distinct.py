"""The distinct values of a row, found with a hash table."""

from typing import NamedTuple

import numpy as np

from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Value
from circlet.native.routine import Address, Integer, Routine
from circlet.native.routines.ranking import merit


class FindDistinct(Routine):
    """It has one item, and a turn for each value. Every NaN is distinct."""

    dtype: str
    index_dtype: str

    class Record(NamedTuple):
        source: Address
        distinct: Address
        places: Address
        found: Address  # one int64
        slots: Address  # 2**bits int32, at first -1: places among the distinct values
        bits: Integer
        multiplier: Integer  # of the hash; odd
        start: Integer = 0
        stop: Integer = 0

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        distinct, slots = record.distinct.of(self.dtype), record.slots.of(np.int32)
        found = record.found.of(np.int64)
        count = code.variable(code.select(record.start > 0, found[0], 0))
        with code.loop(record.start, record.stop) as turn:
            value = record.source.of(self.dtype)[turn]
            key, place = merit(code, value), code.variable(count.value)
            is_number = key.differs(np.iinfo(key.dtype.name).min) | (value.dtype.kind != "f")
            with code.when(is_number):
                slot = code.variable(_hash(key, record))
                with code.forever() as leave_if:
                    with code.when(slots[slot.value] < 0):
                        slots[slot.value] = count.value.to(np.int32)
                    place.value = slots[slot.value].to(np.int64)
                    leave_if(place.value.equals(count.value))
                    leave_if(merit(code, distinct[place.value]).equals(key))
                    slot.value = (slot.value + 1) & (1 << record.bits) - 1
            with code.when(place.value.equals(count.value)):
                distinct[count.value] = value
                count.value += 1
            record.places.of(self.index_dtype)[turn] = place.value.to(self.index_dtype)
        found[0] = count.value


def _hash(key: Value, record: FindDistinct.Record) -> Value:
    """One product alone would leave some evenly spaced keys in clusters."""
    multiplier = record.multiplier.view(np.uint64)
    mixed = key.to(np.int64).view(np.uint64) * multiplier
    return ((mixed ^ mixed >> 32) * multiplier >> (64 - record.bits).view(np.uint64)).view(np.int64)
