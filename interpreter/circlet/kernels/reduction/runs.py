"""Records reductions of runs [outer, length, inner] that are contiguous and not empty."""

from typing import cast

import numpy as np

from circlet.model import Options
from circlet.native.routine import Call
from circlet.native.routines.accumulate import Accumulate, lanes_for
from circlet.native.routines.reduce import Reduce, reduce_call
from circlet.native.routines.reducers import Reducer
from circlet.native.routines.turns import call_count, in_turns
from circlet.runtime import Recorder


def reduce(
    recorder: Recorder,
    reducer: Reducer,
    target: np.ndarray,
    runs: np.ndarray,
    parameters: np.ndarray | None = None,
) -> None:
    """Take the steps in whichever order is fastest."""
    _launch(recorder, reduce_call(reducer, target, runs, parameters))


def accumulate(
    recorder: Recorder,
    reducer: Reducer,
    target: np.ndarray,
    runs: np.ndarray,
    parameters: np.ndarray | None = None,
    options: Options | None = None,
) -> None:
    """Take the steps in order. With CUMSUM's options, keep every step's result."""
    outer, length, inner = runs.shape
    lanes = lanes_for(inner, reducer.state_dtype)
    items, way = outer * -(-inner // lanes), (0, 0)
    if options is not None:
        way = int(options.reverse), int(options.exclusive)
    record = Accumulate.Record(runs, target, parameters, length, inner, *way)
    cost = items * length * (8 if parameters is None else 32)
    _launch(recorder, Call(Accumulate(reducer, lanes, options is not None), record, items, cost))


def _launch(recorder: Recorder, call: Call) -> None:
    routine = cast("Accumulate | Reduce", call.routine)
    if call_count(call) > 1:
        carried = recorder.scratch((call.items, routine.lanes), routine.reducer.state_dtype)
        call = call._replace(record=call.record._replace(carried=carried))
    for part in in_turns(recorder.budget, call, call.record.length):
        recorder.launch(part)
