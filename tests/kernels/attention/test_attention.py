import numpy as np
import pytest

import circlet
from comparison import Input, Output, assert_results, feed, random_values, single_operator
from recurrent_models import state, weights
from tapes import is_native

LENGTH, HEADS, DEPTH = 40, 3, 6
WIDTH, CACHE = HEADS * DEPTH, [1, LENGTH, HEADS, DEPTH]


def attention(rng, caches):
    shapes = [1, 1, WIDTH], [1, 1, DEPTH], [1, 1, DEPTH], [1, 1, 1, LENGTH]
    source, *rows = (Input(random_values(rng, shape, "float32")) for shape in shapes)
    matrices = [weights(rng, [WIDTH, WIDTH]) for _ in range(4)]
    inputs = [source, *matrices, *rows, *caches, Input(np.zeros(1, np.int64))]
    return inputs, single_operator("ATTENTION", inputs, [Output()], format="circle")


def causal_attention(tokens, angles, matrices):
    """For the whole sequence at once, rotating as complex numbers."""
    q, k, v = ((tokens @ w.T).reshape(-1, HEADS, DEPTH).swapaxes(0, 1) for w in matrices[:3])
    q, k = ((x[..., :3] + 1j * x[..., 3:]) * np.exp(1j * angles) for x in (q, k))
    scores = np.tril(np.exp((q @ k.conj().swapaxes(1, 2)).real / np.sqrt(DEPTH)))
    mixed = scores / scores.sum(axis=2, keepdims=True) @ v
    return (mixed.swapaxes(0, 1).reshape(-1, WIDTH) @ matrices[3].T).astype(np.float32)


def test_decoding_token_by_token_is_causal_attention():
    rng = np.random.default_rng(0)
    inputs, model = attention(rng, [state(CACHE), state(CACHE)])
    tokens, angles = random_values(rng, [LENGTH, WIDTH], "float32"), rng.normal(size=(LENGTH, 3))
    expected = causal_attention(tokens, angles, [matrix.values for matrix in inputs[1:5]])
    net = circlet.Interpreter(model)
    for place, token in enumerate(tokens):
        angle = np.tile(angles[place], (1, 1, 2))
        mask = np.where(np.arange(LENGTH) <= place, 0, -np.inf).reshape(1, 1, 1, -1)
        results = net.run(token[None, None], np.cos(angle), np.sin(angle), mask, [place])
        assert_results(results, [expected[place][None, None]])
    assert is_native(net)


@pytest.mark.parametrize(("place", "is_seen"), [(0, False), (30, False), (31, True)])
def test_the_caches_are_read_in_blocks_up_to_the_position(place, is_seen):
    cache = np.ones(CACHE, "f4")
    cache[0, 32:] = np.nan
    inputs, model = attention(np.random.default_rng(0), [Input(cache)] * 2)
    [result] = circlet.Interpreter(model).run(*feed(inputs)[:-1], [place])
    assert (np.isnan(result) == is_seen).all()


def test_the_callers_caches_are_not_written():
    inputs, model = attention(np.random.default_rng(0), [Input(np.ones(CACHE, "f4"))] * 2)
    circlet.Interpreter(model).run(*feed(inputs))
    assert np.all(inputs[8].values == 1)


@pytest.mark.parametrize("place", [-1, LENGTH])
def test_refuses_a_position_outside_the_caches(place):
    inputs, model = attention(np.random.default_rng(0), [state(CACHE), state(CACHE)])
    with pytest.raises(circlet.ExecutionError, match=f"is {place}, but the caches have 40 rows"):
        circlet.Interpreter(model).run(*feed(inputs)[:-1], [place])


def test_refuses_caches_of_different_shapes():
    _, model = attention(np.random.default_rng(0), [state(CACHE), state([1, LENGTH, 1, DEPTH])])
    with pytest.raises(circlet.ModelError, match=r"\[1, 40, 1, 6\], expected \[1, 40, 3, 6\]"):
        circlet.Interpreter(model)
