import numpy as np
import pytest

from comparison import assert_like_litert
from sketches import Sketch, operators_in


def test_a_gate_is_one_operator():
    do = Sketch()
    x, y = do.input(3, 20), do.input(20)
    assert do.check(do("MUL", do("LOGISTIC", x), do("TANH", do("ADD", x, y))), tolerance=0) == (
        "subgraph 0 (%0: float32[3,20], %1: float32[20])\n"
        "  %5: float32[3,20] = CHAIN(%0, %1, steps=LOGISTIC ADD TANH MUL)\n"
        "  return %5"
    )


def test_steps_may_have_other_types():
    do = Sketch()
    x = do.input(5, 7)
    half = do("CAST", do("CAST", x, type="float16"))
    result = do(
        "QUANTIZE", do("SELECT_V2", do("LESS", x, 0.5, type="bool"), half, 2.0), type="int8"
    )
    assert operators_in(do.check(result)) == ["CHAIN"]


def test_a_result_that_is_read_elsewhere_ends_a_chain():
    do = Sketch()
    shared = do("EXP", do("NEG", do.input(9)))
    first, second = do("ABS", do("ADD", shared, 1.0)), do("SQRT", shared)
    assert operators_in(do.check(first, second)) == ["CHAIN", "CHAIN", "SQRT"]


def test_what_is_broadcast_is_not_computed_again_for_each_repeat():
    do = Sketch()
    result = do("MUL", do.input(6, 6, 16), do("LOGISTIC", do.input(16)))
    assert operators_in(do.check(result)) == ["LOGISTIC", "MUL"]


def test_an_operator_that_can_fail_stays_apart():
    do = Sketch("int32")
    result = do("NEG", do("DIV", do("ABS", do.input(9)), do.input(9)))
    assert operators_in(do.check(result)) == ["ABS", "DIV", "NEG"]


def test_a_long_sum_does_not_keep_all_its_large_terms_alive():
    do = Sketch()
    total, *others = (do.input(2**17) for _ in range(7))
    for term in others:
        total = do("ADD", total, term)
    assert operators_in(do.check(total)) == ["CHAIN"] * 3


def keras_norm(do, x):
    mean = do.mean(x, -1)
    centred = do("SUB", x, mean)
    spread = do.mean(do("SQUARED_DIFFERENCE", x, mean), -1)
    variance = do("SUB", spread, do("SQUARE", do.mean(centred, -1)), activation="RELU")
    gain = do("MUL", do("RSQRT", do("ADD", variance, 1e-3)), do.constant(x.shape[-1:]))
    return do("ADD", do("MUL", centred, gain), do.constant(x.shape[-1:]))


def torch_norm(do, x):
    def upright(value):
        return do.reshape(value, *x.shape[:-1], 1)

    mean = do.mean(x, -1, keep_dims=False)
    variance = do.mean(do("SQUARED_DIFFERENCE", x, upright(mean)), -1, keep_dims=False)
    gain = do("RSQRT", do("ADD", variance, 1e-3))
    shift = do("SUB", 0.0, do("MUL", gain, mean))
    return do("ADD", do("MUL", x, upright(gain)), upright(shift))


def rms_norm(do, x):
    gain = do("RSQRT", do("ADD", do.mean(do("MUL", x, x), -1), 1e-3))
    return do("MUL", do("MUL", x, gain), do.constant(x.shape[-1:]))


def instance_norm(do, x):
    centred = do("SUB", x, do.mean(x, 1, 2))
    size = do("SQRT", do("ADD", do.mean(do("SQUARE", centred), 1, 2), 1e-3))
    return do("MUL", do("DIV", centred, size), do.constant((x.shape[0], 1, 1)))


@pytest.mark.parametrize("norm", [keras_norm, torch_norm, rms_norm, instance_norm])
@pytest.mark.parametrize("shape", [(1, 1, 8), (2, 3, 27), (3, 130, 64), (2, 1, 1000)])
def test_a_norm_is_one_operator(norm, shape):
    do = Sketch()
    assert operators_in(do.check(norm(do, do.input(*shape)))) == ["CHAIN"]
    assert_like_litert(do.model, do.feed, tolerance=1e-4)


def test_a_group_norm_passes_over_its_image_three_times():
    do = Sketch()
    x = do.input(1, 6, 5, 5)
    groups = do.reshape(x, 1, 2, 3, 25)
    mean = do.mean(groups, 2, 3)
    variance = do.mean(do("SQUARE", do("SUB", groups, mean)), 2, 3)
    gain = do("MUL", do("RSQRT", do("ADD", variance, 1e-3)), do.constant((1, 2, 3, 1)))
    shift = do("SUB", do.constant((1, 2, 3, 1)), do("MUL", mean, gain))
    result = do("ADD", do("MUL", x, do.reshape(gain, 1, 6, 1, 1)), do.reshape(shift, 1, 6, 1, 1))
    assert operators_in(do.check(result)) == ["RESHAPE", "MEAN", "CHAIN", "MUL", "CHAIN", "CHAIN"]


def test_a_mean_over_other_axes_stays():
    do = Sketch()
    x = do.input(9, 9)
    assert operators_in(do.check(do("SUB", x, do.mean(x, 0)))) == ["MEAN", "SUB"]


def test_means_of_rows_that_are_laid_along_a_row_stay():
    do = Sketch()
    x = do.input(9, 9)
    assert operators_in(do.check(do("SUB", x, do.mean(x, 1, keep_dims=False)))) == ["MEAN", "SUB"]


def random_step(do, values):
    """Of the last value, mostly."""
    rng = do.rng
    x = values[-1 if rng.random() < 0.7 else rng.integers(len(values))]
    kind = rng.choice(["curve", "pair", "pair", "constant", "mean", "reshape", "dense"])
    if kind == "curve":
        return do(rng.choice(["TANH", "ABS", "RELU6", "LOGISTIC"]), x)
    if kind == "mean":
        axes = range(rng.integers(len(x.shape)), len(x.shape))
        return do.mean(x, *(axes if rng.random() < 0.8 else axes[:1]))
    if kind == "reshape":
        size = int(np.prod(x.shape))
        shapes = [
            (size, 1),
            (*x.shape[::-1],),
            *(v.shape for v in values if np.prod(v.shape) == size),
        ]
        return do.reshape(x, *shapes[rng.integers(len(shapes))])
    if kind == "dense":
        return do.dense(x, x.shape[-1], rng.choice(["NONE", "RELU"]))
    if kind == "constant":
        shape = tuple(n if rng.random() < 0.5 else 1 for n in x.shape)
        other = do.constant(shape[rng.integers(len(shape)) :])
    else:
        suited = [v for v in values if broadcasts(v.shape, x.shape)]
        other = suited[rng.integers(len(suited))]
    return do(rng.choice(["ADD", "SUB", "MUL", "MAXIMUM"]), x, other)


def broadcasts(first, second):
    pairs = list(zip(first[::-1], second[::-1], strict=False))
    return all(a in (1, b) for a, b in pairs) or all(b in (1, a) for a, b in pairs)


@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize("seed", range(12))
def test_a_random_network_equals_its_observed_run(seed, dtype):
    do = Sketch(dtype, seed)
    values = [do.input(*do.rng.choice([1, 3, 8, 9, 20], 3).tolist())]
    for _ in range(do.rng.integers(4, 16)):
        values.append(random_step(do, values))
    do.check(values[-1], *(x for x in values[1:-1] if do.rng.random() < 0.1), tolerance=1e-3)
