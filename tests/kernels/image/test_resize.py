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
    assert_results,
    random_values,
    single_operator,
)
from peers import run_micro

BILINEAR, NEAREST = "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"
TABLES = {BILINEAR: "ResizeBilinearOptions", NEAREST: "ResizeNearestNeighborOptions"}
CORNERS, CENTRES = {"align_corners": True}, {"half_pixel_centers": True}
MODES = [{}, CORNERS, CENTRES]


def resize(name, values, size, **options):
    details = {"scale": 0.5} if values.dtype.kind != "f" else {}
    output = Output([len(values), *size, values.shape[-1]], values.dtype, **details)
    inputs = [Input(values, **details), Constant(np.int32(size))]
    return single_operator(name, inputs, [output], TABLES[name], **options)


def check(name, values, size, mode):
    is_in_micro = values.dtype in ("float32", "int8") or (name, values.dtype) == (NEAREST, "int16")
    compare = assert_like_micro if is_in_micro else assert_like_litert
    compare(resize(name, values, size, **mode), [values])


def random_image(rng, dtype):
    channels = rng.choice([1, 2, 3, 8, 21, 32, 70, 150])
    return random_values(rng, (rng.integers(1, 3), *rng.integers(1, 9, 2), channels), dtype)


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int16"])
@pytest.mark.parametrize("name", TABLES)
def test_any_size_equals_the_peers(name, dtype):
    rng = np.random.default_rng(0)
    for mode in [*MODES, *[CORNERS | CENTRES] * (name == NEAREST)] * 10:
        check(name, random_image(rng, dtype), rng.integers(1, 24, 2), mode)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
def test_powers_of_two_equal_the_peers_in_narrow_sums(dtype):
    rng = np.random.default_rng(0)
    for mode in MODES:
        for factors in [
            (1, 2),
            (2, 2),
            (8, 8),
            (16, 16),
            (16, 32),
            (64, 64),
            (128, 128),
            (256, 128),
        ]:
            values, ends = random_values(rng, (1, 3, 2, 3), dtype), int(mode == CORNERS)
            check(BILINEAR, values, (np.array([3, 2]) - ends) * factors + ends, mode)


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int16"])
@pytest.mark.parametrize(
    ("shape", "size"),
    [((2, 3, 33, 21), (5, 513)), ((1, 2, 2, 4200), (3, 5)), ((1, 40, 900, 3), (3, 701))],
)
def test_rows_of_several_strips(shape, size, dtype):
    check(BILINEAR, random_values(np.random.default_rng(0), shape, dtype), size, CORNERS)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "float32"])
@pytest.mark.parametrize("shape", [(2, 5, 4, 3), (2, 1, 1, 3), (1, 5, 1, 3)])
def test_sizes_that_only_copy(shape, dtype):
    for mode in MODES:
        check(BILINEAR, random_values(np.random.default_rng(0), shape, dtype), (5, 4), mode)


@pytest.mark.parametrize("name", TABLES)
def test_threads_change_nothing(name):
    values = random_values(np.random.default_rng(0), (1, 9, 33, 21), "int8")
    model = resize(name, values, (131, 301))
    assert_results(
        circlet.Interpreter(model, threads=2).run(values), run_micro(model, [[values]])[0]
    )


def test_a_rounded_step_stays_inside_the_image():
    """The device's step here is 2/1024 for 1.536/1024, and it reads past the last pixel."""
    values = np.int8([0, 50, 100]).reshape(1, 1, 3, 1)
    expected = np.minimum((np.arange(2000) * 100 + 512) // 1024, 100).astype(np.int8)
    assert_gives(resize(BILINEAR, values, (1, 2000)), [values], [expected.reshape(1, 1, -1, 1)])


@pytest.mark.parametrize("dtype", ["bool", "float16", "int64"])
def test_nearest_moves_any_type(dtype):
    values = random_values(np.random.default_rng(0), (1, 2, 3, 3), dtype)
    assert_gives(resize(NEAREST, values, (4, 9)), [values], [values.repeat(2, 1).repeat(3, 2)])


def test_size_given_at_run_time():
    values = np.float32([0, 4]).reshape(1, 1, 2, 1)
    model = single_operator(BILINEAR, [Input(values), Input(np.int32([1, 1]))], [Output()])
    net = circlet.Interpreter(model)
    assert net.run(values, [1, 4])[0].ravel().tolist() == [0, 2, 4, 4]
    assert net.run(values, [2, 1])[0].ravel().tolist() == [0, 0]
    with pytest.raises(circlet.ExecutionError, match=r"the new size is \[0, 3\]"):
        net.run(values, [0, 3])
    with pytest.raises(circlet.UnsupportedError, match="the limit array_bytes"):
        net.run(values, [1, 2**28])


@pytest.mark.parametrize(
    ("shape", "size", "mode", "message"),
    [
        ((2, 2, 1), (3, 3), {}, "expected rank 4"),
        ((1, 2, 2, 1), (3,), {}, "expected a height and a width"),
        ((1, 0, 2, 1), (3, 3), {}, r"the image's size is \[0, 2\]"),
        ((1, 2, 2, 1), (3, 3), CORNERS | CENTRES, "are both set"),
    ],
)
def test_refusals(shape, size, mode, message):
    values = np.zeros(shape, np.float32)
    with pytest.raises(circlet.ModelError, match=message):
        circlet.Interpreter(resize(BILINEAR, values, size, **mode)).run(values)
