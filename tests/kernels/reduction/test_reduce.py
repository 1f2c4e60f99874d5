"""SUM, MEAN and the REDUCE family."""

import numpy as np
import pytest

import circlet
from comparison import (
    Constant,
    Input,
    Output,
    assert_gives,
    assert_like_litert,
    assert_like_micro,
    random_quantization,
    random_values,
    single_operator,
)

# [outer, length, inner], for each width of vector, group of rows and remainder.
LOOP_SHAPES = [
    *[(outer, length, 1) for outer in (1, 3, 16, 37) for length in (1, 3, 16, 21, 64, 131, 700)],
    *[(2, length, inner) for length in (1, 6, 49) for inner in (2, 16, 17, 40, 64, 150)],
]
FORMULAS = {"SUM": np.sum, "MEAN": np.mean, "REDUCE_MAX": np.max, "REDUCE_MIN": np.min}


def reduction(name, x, axes, keep_dims=False, **output):
    folded = tuple({axis % x.values.ndim for axis in axes if x.values.ndim})
    shape = x.values.sum(folded, keepdims=keep_dims).shape
    return single_operator(
        name,
        [x, Constant(np.array(axes, np.int32))],
        [Output(shape, x.type, **(output or x.details))],
        "ReducerOptions",
        keep_dims=keep_dims,
    )


def random_problem(rng, dtype, longest=7):
    """Axes come in any order, negative and repeated."""
    rank = int(rng.integers(1, 6))
    values = random_values(rng, rng.integers(1, longest, rank), dtype)
    axes = rng.integers(-rank, rank, rng.integers(1, min(rank, 4) + 1)).tolist()
    return values, axes, bool(rng.integers(2))


def check_quantized_sum(rng, name, values, axes, keep_dims):
    x = Input(values, **random_quantization(rng, values.dtype))
    gain = 2.0 ** rng.choice([rng.uniform(-2, 4), rng.uniform(-8, -2), rng.uniform(4, 36), 0])
    output = random_quantization(rng, values.dtype, x.details["scale"] * gain)
    model = reduction(name, x, axes, keep_dims, **output)
    (assert_like_litert if values.dtype == np.uint8 else assert_like_micro)(model, [values])


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
@pytest.mark.parametrize("name", ["SUM", "MEAN"])
def test_quantized_sums_equal_the_peers(name, dtype):
    rng = np.random.default_rng(0)
    for _ in range(25):
        check_quantized_sum(rng, name, *random_problem(rng, dtype))
    for shape in LOOP_SHAPES:
        check_quantized_sum(rng, name, random_values(rng, shape, dtype), [1], False)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *[("SUM", dtype) for dtype in ("float32", "int32")],
        *[("REDUCE_MAX", dtype) for dtype in ("float32", "int8")],
        *[("REDUCE_MIN", dtype) for dtype in ("int16", "uint8")],
        ("MEAN", "float32"),
    ],
)
def test_every_shape_of_loop(name, dtype):
    rng = np.random.default_rng(0)
    for shape in LOOP_SHAPES:
        values = random_values(rng, shape, dtype)
        expected = FORMULAS[name](values, 1).astype(dtype)
        assert_gives(reduction(name, Input(values), [1]), [values], [expected])


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *[(name, dtype) for name in FORMULAS for dtype in ("float32", "int32", "int64")],
        *[("REDUCE_PROD", dtype) for dtype in ("float32", "int32", "int64")],
        *[("REDUCE_MAX", dtype) for dtype in ("int8", "bool")],
        ("REDUCE_MIN", "int16"),
        ("REDUCE_ANY", "bool"),
        ("REDUCE_ALL", "bool"),
    ],
)
def test_any_axes_equal_litert(name, dtype):
    rng = np.random.default_rng(0)
    for _ in range(15):
        values, axes, keep_dims = random_problem(rng, dtype, longest=4)
        details = random_quantization(rng, dtype) if dtype in ("int8", "int16") else {}
        assert_like_litert(reduction(name, Input(values, **details), axes, keep_dims), [values])


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_quantized_product_equals_litert(dtype):
    rng = np.random.default_rng(0)
    for _ in range(30):
        values, axes, keep_dims = random_problem(rng, dtype, longest=3)
        scale = 1 / np.iinfo(dtype).max / 2
        x = Input(values, **random_quantization(rng, dtype, scale))
        output = random_quantization(rng, dtype, scale * rng.uniform(0.2, 1))
        assert_like_litert(reduction("REDUCE_PROD", x, axes, keep_dims, **output), [values])


def test_a_product_is_taken_in_order():
    values = np.tile(np.float32([2.0**100, 2.0**-100]), 64)
    assert_gives(reduction("REDUCE_PROD", Input(values), [0]), [values], [np.float32(1)])


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64", "uint64"])
def test_plain_integers_wrap_and_their_mean_truncates(dtype):
    rng = np.random.default_rng(0)
    for shape in LOOP_SHAPES[::7]:
        values = random_values(rng, shape, dtype)
        means = np.trunc(values.mean(1)).astype(dtype)
        assert_gives(reduction("MEAN", Input(values), [1]), [values], [means])
        assert_gives(reduction("SUM", Input(values), [1]), [values], [values.sum(1, dtype)])


def test_quantized_product_saturates_where_litert_wraps():
    x = Input(np.int8([[100] * 9, [-100] * 9]), scale=1.0)
    assert_gives(reduction("REDUCE_PROD", x, [1]), [x.values], [np.int8([127, -128])])


def test_uint8_mean_rounds_twice_as_the_reference_does():
    """So 200.25 becomes 201, where other runtimes are one lower."""
    x = Input(np.uint8([[10, 11, 11, 11], [200, 200, 200, 201]]), scale=0.5, zero_point=128)
    assert_gives(reduction("MEAN", x, [1]), [x.values], [np.uint8([11, 201])])
    assert_like_litert(reduction("MEAN", x, [1]), [x.values])


def test_a_sum_past_32_bits_does_not_wrap():
    x = Input(np.repeat(np.int16([[30000], [-30000], [3]]), 100_000, 1), scale=1.0)
    assert_gives(reduction("MEAN", x, [1]), [x.values], [np.int16([30000, -30000, 3])])


def test_extremes_are_requantized():
    x = Input(np.int8([[8, 40], [-24, -80]]), scale=1.0)
    model = reduction("REDUCE_MAX", x, [1], scale=4.0, zero_point=1)
    assert_gives(model, [x.values], [np.int8([11, -5])])


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("axis", [0, 1])
def test_nan_and_infinity_propagate(name, axis):
    values = np.ones((20, 20), np.float32)
    values[3, 17], values[5], values[:, 5] = np.nan, -np.inf, -np.inf
    assert_gives(reduction(name, Input(values), [axis]), [values], [FORMULAS[name](values, axis)])


@pytest.mark.parametrize("name", [*FORMULAS, "REDUCE_PROD"])
@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_other_floats(name, dtype):
    values = np.array([[1, 2, 6], [-1.5, 0.5, 4]], dtype)
    expected = FORMULAS.get(name, np.prod)(values, 1)
    assert_gives(reduction(name, Input(values), [1]), [values], [expected])


@pytest.mark.parametrize(
    ("name", "dtype", "details", "result"),
    [
        ("SUM", "float32", {}, 0),
        ("SUM", "int8", {"scale": 0.5, "zero_point": 7}, 7),
        ("MEAN", "float32", {}, np.nan),
        ("MEAN", "int32", {}, 0),
        ("MEAN", "int8", {"scale": 0.5, "zero_point": 7}, 7),
        ("REDUCE_PROD", "float32", {}, 1),
        ("REDUCE_PROD", "int8", {"scale": 0.5, "zero_point": 7}, 9),
        ("REDUCE_MAX", "float32", {}, np.finfo(np.float32).min),
        ("REDUCE_MIN", "int32", {}, 2**31 - 1),
        ("REDUCE_ANY", "bool", {}, False),
        ("REDUCE_ALL", "bool", {}, True),
    ],
)
def test_empty_axis(name, dtype, details, result):
    x = Input(np.zeros((2, 0, 3), dtype), **details)
    assert_gives(reduction(name, x, [1]), [x.values], [np.full((2, 3), result, dtype)])
    assert_gives(reduction(name, x, [0]), [x.values], [np.zeros((0, 3), dtype)])


@pytest.mark.parametrize("shape", [(1001, 300, 1), (3, 700, 150)])
def test_threads_change_nothing(shape):
    x = Input(random_values(np.random.default_rng(0), shape, "int32"))
    [sums] = circlet.Interpreter(reduction("SUM", x, [1]), threads=2).run(x.values)
    np.testing.assert_array_equal(sums, x.values.sum(1))


def test_no_axes_and_scalars_are_left_alone():
    for values, axes in [(np.float32([[1, 2], [3, 4]]), []), (np.array(5, np.float32), [0])]:
        assert_gives(reduction("MEAN", Input(values), axes), [values], [values])


def test_axes_given_at_run_time():
    values = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    model = single_operator("SUM", [Input(values), Input(np.int32([0, 0]))], [Output()])
    net = circlet.Interpreter(model)
    for axes in [(0, 2), (1, -1), (0, 2)]:
        np.testing.assert_array_equal(net.run(values, np.int32(axes))[0], values.sum(axes))
    with pytest.raises(circlet.ExecutionError, match="axis 3 is out of range for rank 3"):
        net.run(values, np.int32([0, 3]))


def test_constant_input_is_folded():
    values = np.arange(24, dtype=np.int32).reshape(2, 3, 4)
    model = single_operator("SUM", [Constant(values), Constant([0, 2])], [Output([3], "int32")])
    assert_gives(model, [], [np.int32([60, 92, 124])])


@pytest.mark.parametrize(
    ("x", "axes", "output", "message"),
    [
        (Input(np.float32([1])), [-2], Output(), "axis -2 is out of range for rank 1"),
        (Input(np.float32([1])), [0.0], Output(), "is float32, expected int32 or int64"),
        (Input(np.float32([1])), [0], Output([], "int32"), "is int32, expected float32"),
        (Input(np.int8([1]), scale=1), [0], Output([], "int8"), "has no scale and zero point"),
    ],
)
def test_refusals(x, axes, output, message):
    with pytest.raises(circlet.ModelError, match=message):
        circlet.Interpreter(single_operator("MEAN", [x, Constant(axes)], [output])).run(x.values)
