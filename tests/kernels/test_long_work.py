"""Long work is cut up so that Ctrl-C is seen, which must change no result.

The pieces are made so short here that small tensors need many.
"""

import numpy as np
import pytest

from circlet.kernels import numpy_steps
from circlet.kernels.search import where
from circlet.native import memory
from circlet.native.routines import indexed, turns
from circlet.runtime import Recorder
from comparison import Constant, Input, Output, assert_like_litert, feed, single_operator

rng = np.random.default_rng(0)
REALS = Input(rng.uniform(0.5, 1.5, (3, 50, 5)).astype(np.float32))
STEPS = Input(rng.integers(-9, 9, (5, 90), np.int32))
IDS = Input(np.sort(rng.integers(0, 3, 5, np.int32)))
BOXES = [Input(rng.random((60, 4), np.float32)), Input(rng.random(60, np.float32)), Constant(20)]
INTEGERS = Output([], "int32")
CASES = {
    "CUMSUM": ([REALS, Constant(1)], [Output()], "CumsumOptions", {"reverse": True}),
    "REDUCE_PROD": ([REALS, Constant([1])], [Output()], "ReducerOptions", {}),
    "ARG_MAX": (
        [Input(rng.random((2, 3001), np.float32)), Constant(1)],
        [INTEGERS],
        "ArgMaxOptions",
        {"output_type": "int32"},
    ),
    "SUM": (
        [Input(rng.integers(-9, 9, (2, 1001, 3), np.int32)), Constant([1])],
        [INTEGERS],
        "ReducerOptions",
        {},
    ),
    "LOG_SOFTMAX": ([Input(rng.normal(size=(2, 3, 301)).astype(np.float32))], [Output()], None, {}),
    "SOFTMAX": (
        [Input(rng.integers(-999, 999, (3, 77), np.int16), scale=0.003)],
        [Output([], "int16", scale=2**-15)],
        "SoftmaxOptions",
        {"beta": 1.0},
    ),
    "TOPK_V2": ([STEPS, Constant(30)], [INTEGERS, INTEGERS], None, {}),
    "UNSORTED_SEGMENT_SUM": ([STEPS, IDS, Constant(4)], [INTEGERS], None, {}),
    "SEGMENT_SUM": ([STEPS, Input(np.int32([0, 0, 1, 1, 1]))], [INTEGERS], None, {}),
    "GATHER": ([STEPS, IDS], [INTEGERS], "GatherOptions", {}),
    "NON_MAX_SUPPRESSION_V5": (
        [*BOXES, Constant(0.6), Constant(0.1), Constant(0.3)],
        [INTEGERS, Output(), INTEGERS],
        None,
        {},
    ),
    "MULTINOMIAL": (
        [Input(REALS.values[0].T), Constant(9)],
        [INTEGERS],
        "RandomOptions",
        {"seed": 3},
    ),
    "TRANSPOSE": ([REALS, Constant([2, 1, 0])], [Output()], None, {}),
    "WHERE": ([STEPS], [Output([], "int64")], None, {}),
    "UNIQUE": ([Input(STEPS.values[0])], [INTEGERS, INTEGERS], "UniqueOptions", {}),
    "RANGE": ([Input(np.float32(x)) for x in (0.1, 9, 0.13)], [Output()], None, {}),
}


@pytest.mark.parametrize("name", CASES)
def test_equals_litert_in_short_pieces(name, monkeypatch):
    monkeypatch.setattr(turns, "_ITEM_COST", 2**12 if "SUPPRESSION" in name else 100)
    monkeypatch.setattr(indexed, "_LONGEST_RUN", 64)
    monkeypatch.setattr(numpy_steps, "_PIECE", 7)
    monkeypatch.setattr(memory, "_PART_BYTES", 200)
    monkeypatch.setattr(where, "_FEW", 0)
    if name not in ("SEGMENT_SUM", "WHERE", "UNIQUE", "RANGE"):  # data decides their shapes
        monkeypatch.setattr(Recorder, "call", lambda *_: pytest.fail("a step needs Python"))
    inputs, outputs, table, options = CASES[name]
    assert_like_litert(single_operator(name, inputs, outputs, table, **options), feed(inputs))
