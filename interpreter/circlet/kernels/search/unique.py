"""UNIQUE: the distinct values in order of appearance, and each element's place among them."""

import os
from functools import partial

import numpy as np

from circlet.budget import Budget
from circlet.kernels.checks import require_rank, require_same_type, require_type
from circlet.kernels.element_types import INDICES, NUMBERS
from circlet.kernels.movement.views import fill
from circlet.native.routine import Call
from circlet.native.routines.distinct import FindDistinct
from circlet.native.routines.turns import in_turns
from circlet.runtime import Context, Node, Recorder, register

_ENTRY_BYTES = 160  # of a place in a dict, while that grows
_VALUE_COST = 64  # it may well miss the cache


def configure_kernel_unique(op: Node, context: Context) -> None:
    source, (distinct, places) = op.inputs[0], op.outputs
    require_same_type(source, distinct)
    require_type(places, INDICES)
    require_rank(source, 1)
    distinct.is_dynamic, places.shape = True, source.shape


def execute_kernel_unique(op: Node, recorder: Recorder) -> None:
    source, places = op.inputs[0], op.outputs[1].array
    if source.type == "string" or not source.size:
        recorder.compute(op, partial(_distinct_strings, recorder.budget))
        return
    distinct, found = recorder.scratch(source.shape, source.dtype), recorder.scratch((), np.int64)
    bits = (source.size * 3 // 2).bit_length()
    slots = recorder.scratch((2**bits,), np.int32)
    fill(recorder, slots, np.array(-1, np.int32))
    # It changes no result, but no data can be made to collide under a hash that is not known.
    multiplier = int.from_bytes(os.urandom(8), signed=True) | 1
    record = FindDistinct.Record(source.array, distinct, places, found, slots, bits, multiplier)
    routine = FindDistinct(source.dtype.name.replace("bool", "uint8"), places.dtype.name)
    call = Call(routine, record, 1, source.size * _VALUE_COST)
    for part in in_turns(recorder.budget, call, source.size):
        recorder.launch(part)
    recorder.compute(op, lambda: (distinct[: found.item()], places), [])


def _distinct_strings(budget: Budget, values: np.ndarray) -> tuple[list[bytes], list[int]]:
    budget.reserve(_ENTRY_BYTES * len(values), "the distinct strings")
    seen: dict[bytes, int] = {}
    places = [seen.setdefault(value, len(seen)) for value in values]
    return list(seen), places


register(
    "UNIQUE",
    configure_kernel_unique,
    execute_kernel_unique,
    types=(*NUMBERS, "bool", "string"),
    outputs=2,
)
