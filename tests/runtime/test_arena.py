import json
import math
from itertools import combinations

import numpy as np
import pytest

import circlet
from circlet.budget import Budget
from circlet.runtime.arena import Lifetime, plan_offsets
from comparison import assert_results
from graph_samples import add, affine_model, apply
from model_builder import ModelBuilder


@pytest.mark.parametrize("seed", range(50))
def test_buffers_that_live_together_never_overlap(seed):
    rng = np.random.default_rng(seed)
    buffers = [
        Lifetime(int(2 ** rng.uniform(-1, 13)), *sorted(rng.integers(0, 20, 2).tolist()))
        for _ in range(seed)
    ]
    offsets, size = plan_offsets(buffers, Budget())
    placed = list(zip(offsets, buffers, strict=True))
    for (start, one), (other_start, other) in combinations(placed, 2):
        if one.first <= other.last and other.first <= one.last:
            assert max(start, other_start) >= min(start + one.size, other_start + other.size)
    for start, buffer in placed:  # aligned for any element that it could hold
        assert start >= 0 and start % math.gcd(buffer.size, 16) == 0
    assert size == max((start + buffer.size for start, buffer in placed), default=0)


def test_another_order_is_tried_where_the_largest_first_leaves_a_hole():
    buffers = [Lifetime(1024, 0, 0), Lifetime(1024, 2, 2), Lifetime(512, 0, 1), Lifetime(512, 1, 2)]
    assert plan_offsets(buffers, Budget())[1] == 1536


def test_a_chain_needs_room_for_two():
    assert plan_offsets([Lifetime(1024, time, time + 1) for time in range(20)], Budget())[1] == 2048


@pytest.mark.parametrize("seed", range(30))
def test_random_graphs_keep_each_value_for_as_long_as_it_is_needed(seed):
    rng, graph = np.random.default_rng(seed), ModelBuilder()
    inputs = [rng.integers(-9, 9, 20).astype(np.float32) for _ in range(2)]
    values = {graph.input([20]): value for value in inputs}
    for _ in range(12):
        a, b = rng.choice(list(values), 2).tolist()
        if rng.random() < 0.4:
            values[apply(graph, "RESHAPE", [a, graph.constant([20])])] = values[a]
        else:
            values[add(graph, a, b)] = values[a] + values[b]
    outputs = rng.choice(list(values), 3).tolist()
    graph.outputs(*outputs)
    net = circlet.Interpreter(graph.build())
    for given in (inputs, [value.repeat(2)[::2] for value in inputs]):
        assert_results(net.run(*given), [values[index] for index in outputs], 0)


def test_the_arena_is_limited():
    with pytest.raises(circlet.UnsupportedError, match=r"activations .* memory_bytes is 10,000"):
        circlet.Interpreter(affine_model(2000), limits=circlet.Limits(memory_bytes=10_000))


@pytest.mark.parametrize(
    "name",
    [
        *("wakeword_okay_nabu_split_v", "wakeword_hey_jarvis_v2"),
        *("lyra_encoder", "lyra_decoder", "while_float"),
    ],
)
def test_models_with_state_or_loops_need_little_more_than_in_micro(shared, name):
    folder = shared / "cases" / "wild" / name
    net = circlet.Interpreter(folder / "model.tflite")
    net.run(*(np.zeros(spec.shape, spec.dtype) for spec in net.inputs))
    in_micro = json.loads((folder / "case.json").read_text())["tflm_arena_bytes"]
    assert 0 < net.arena_bytes <= 1.25 * in_micro + 1024
