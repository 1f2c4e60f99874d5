import numpy as np
import pytest

import circlet
from comparison import Constant, Input, Output, assert_like_litert, single_operator
from signal_models import assert_refused_at_load, assert_reset_replays

SEEDS = [(1, 0), (0, 7), (87654321, 42), (-5, -9), (2**40 + 3, 2**31)]


def random_operator(name, inputs, seeds=(1, 2), dtype="float32"):
    outputs = [Output([], dtype)]
    return single_operator(name, inputs, outputs, "RandomOptions", seed=seeds[0], seed2=seeds[1])


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("name", ["RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL"])
def test_the_stream_goes_on_like_literts_as_the_shape_changes(name, seeds):
    # LiteRT writes past the end of an odd number of normal values.
    odd = [[3, 3], [1, 1]] if name == "RANDOM_UNIFORM" else []
    runs = [[np.int32(shape)] for shape in [[2, 3], [2, 3], *odd, [50, 20], [1, 2]]]
    model = random_operator(name, [Input(runs[0][0])], seeds)
    assert_like_litert(model, *runs, tolerance=0 if odd else 1e-6)
    assert_reset_replays(model, runs)


def test_an_odd_number_of_normal_values_drops_the_last_of_a_pair():
    """LiteRT cannot give an odd number, so it is held against circlet's own even one."""
    model = random_operator("RANDOM_STANDARD_NORMAL", [Input(np.int32([1]))])
    odd, even = (circlet.Interpreter(model).run([count])[0] for count in (5, 6))
    assert odd.tolist() == even[:5].tolist()


@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize("seeds", SEEDS)
def test_multinomial_like_litert(seeds, dtype):
    logits = np.random.default_rng(0).normal(size=(4, 9)).astype(np.float32)
    logits[1, :3], logits[2] = (np.nan, np.inf, -np.inf), -np.inf
    runs = [[logits, np.int32(count)] for count in (5, 5, 1, 200)]
    model = random_operator("MULTINOMIAL", [Input(value) for value in runs[0]], seeds, dtype)
    assert_like_litert(model, *runs)


def test_without_seeds_every_run_and_interpreter_differs():
    model = random_operator("RANDOM_UNIFORM", [Constant([8])], (0, 0))
    nets = [circlet.Interpreter(model) for _ in range(2)]
    assert len({net.run()[0].tobytes() for net in nets * 2}) == 4


@pytest.mark.parametrize(("rows", "count"), [(0, 3), (3, 0)])
def test_empty_samples(rows, count):
    logits = np.zeros((rows, 2), np.float32)
    model = random_operator("MULTINOMIAL", [Input(logits), Constant(count)], dtype="int32")
    assert circlet.Interpreter(model).run(logits)[0].shape == (rows, count)


def test_refusals():
    assert_refused_at_load(
        random_operator("RANDOM_UNIFORM", [Constant([2, -1])]), r"shape \[2, -1\]"
    )
    inputs = [Input(np.zeros((2, 0), np.float32)), Constant(1)]
    assert_refused_at_load(
        random_operator("MULTINOMIAL", inputs, dtype="int32"), "and so no classes"
    )
