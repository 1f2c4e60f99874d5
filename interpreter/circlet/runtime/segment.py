"""A finished plan for a stretch of operators, with fixed shapes."""

from typing import NamedTuple

import numpy as np

from circlet.native.entry import Entry
from circlet.runtime.stopwatch import Ledger, Stopwatch
from circlet.runtime.tape import Tape
from circlet.runtime.tensor import Tensor

Values = dict[int, np.ndarray]  # by tensor index


class Segment(NamedTuple):
    stop: int  # the place in the schedule where the next segment starts
    inputs: list[Tensor]
    outputs: list[Tensor]  # what later segments or the caller need
    tape: Tape
    arena_bytes: int
    ledger: Ledger
    entry: Entry | None = None  # for a segment that is a whole graph, all native

    def run(self, values: Values, stopwatch: Stopwatch | None = None) -> None:
        """Adds its outputs to `values`, as views that last until it runs again."""
        for tensor in self.inputs:
            tensor.array[...] = values[tensor.spec.index]
        if stopwatch is None:
            self.tape.replay()
        else:
            stopwatch.replay(self.tape, self.ledger)
        for tensor in self.outputs:
            values[tensor.spec.index] = tensor.array
