import numpy as np
import pytest

import circlet
from comparison import (
    Constant,
    Input,
    Output,
    assert_gives,
    assert_like_litert,
    assert_results,
    feed,
    random_quantization,
    random_values,
    single_operator,
)
from layer_samples import CHANNELS, Form, Sample, generator, ones, pick
from tapes import is_native, only_plan

FORMS = [
    Form("float32", "float32", None, "float"),
    Form("float16", "float16", None, "float"),
    Form("int8", "int8", None, "litert", is_per_channel=False),
    Form("int8", "int8", None, "twice"),
    Form("int16", "int16", None, "litert", is_per_channel=False),
    Form("int16", "int8", None, "litert", is_per_channel=False),
]
BATCHES = [
    ([], []),
    ([3], [3]),
    ([2, 3], []),
    ([], [2]),
    ([2, 3], [3]),
    ([2, 1], [3]),
    ([2, 3], [2, 1]),
]


def check(rng, form, batches, live=(), **options):
    rows, depth, columns = pick(rng, [1, 2, 7, 20]), pick(rng, CHANNELS), pick(rng, CHANNELS)
    is_left, is_right = (pick(rng, [False, True]) for _ in range(2))
    left = *batches[0], *[rows, depth][:: -1 if is_left else 1]
    right = *batches[1], *[depth, columns][:: -1 if is_right else 1]
    sample = Sample(rng, form, left, right, len(right) - 1 - is_right, live=live)
    sample.activation = "NONE"
    if form.source == "int8" and not form.is_per_channel:
        sample.weights.details["zero_point"] = rng.integers(-20, 20)
    sample.check(
        *("BATCH_MATMUL", sample.operands, "BatchMatMulOptions"),
        {"adjoint_lhs": is_left, "adjoint_rhs": is_right, **options},
        lambda left, right: (left.mT if is_left else left) @ (right.mT if is_right else right),
    )


def product(left, right, output=None, **options):
    outputs = [output or Output()]
    model = single_operator("BATCH_MATMUL", [left, right], outputs, "BatchMatMulOptions", **options)
    return model, feed([left, right])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("form", FORMS, ids=str)
def test_number_formats(form, seed):
    rng = generator(seed, form)
    check(rng, form, pick(rng, BATCHES), ["weights"] * (seed % 2))


@pytest.mark.parametrize("batches", [*BATCHES, ([2, 1, 1, 2, 3], [3, 2, 1, 3])], ids=str)
def test_broadcasting(batches):
    check(generator(0, batches), FORMS[0], batches, ["weights"])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("is_asymmetric", [False, True])
def test_hybrid(is_asymmetric, seed):
    form = Form("float32", "int8", None, "litert", is_per_channel=seed % 2 == 1)
    rng = generator(seed, form)
    batches = BATCHES[1] if seed == 0 else pick(rng, [([], []), ([3], [3]), ([3], []), ([], [2])])
    check(rng, form, batches, asymmetric_quantize_inputs=is_asymmetric)


@pytest.mark.parametrize("batches", [(2, 3), (3,), ()])
def test_hybrid_rows_keep_their_own_scales_over_two_batch_axes(batches):
    """LiteRT mixes them up. These rows are whole steps, so quantising them loses nothing."""
    rng = np.random.default_rng(0)
    steps = rng.integers(-127, 128, (2, 3, 2, 8))
    steps[..., 0] = 127
    left = np.float32(steps * 2.0 ** rng.integers(-4, 4, (2, 3, 2, 1)))
    right = random_values(rng, (*batches, 8, 4), "int8")
    assert_gives(*product(Input(left), Constant(right, scale=0.5)), [left @ right / 2])


@pytest.mark.parametrize("depth", [1, 3, 4, 37])
@pytest.mark.parametrize(
    "form", [*FORMS[:1], *FORMS[2:], Form("uint8", "uint8", None, "twice", False)], ids=str
)
def test_thin_and_packed_products_with_operands_that_change(form, depth):
    rng = generator(depth, form)
    for rows, is_adjoint in (2, False), (3, True), (19, depth % 2 == 0):
        right = [35, depth] if is_adjoint else [depth, 35]
        sample = Sample(
            rng, form, (2, 2, rows, depth), (2, 1, *right), 3 - is_adjoint, live=["weights"]
        )
        sample.activation = "NONE"
        sample.check(
            *("BATCH_MATMUL", sample.operands, "BatchMatMulOptions", {"adjoint_rhs": is_adjoint}),
            lambda left, right, flips=is_adjoint: left @ (right.mT if flips else right),
        )
        model, _ = product(*sample.operands, sample.output, adjoint_rhs=is_adjoint)
        assert is_native(circlet.Interpreter(model))


def test_int8_is_the_same_in_tflite_micro():
    check(generator(0, FORMS[2]), FORMS[2]._replace(judge="micro"), BATCHES[1], ["weights"])


def test_int32_results_are_products_of_the_stored_values():
    rng = np.random.default_rng(0)
    left, right = (
        Input(random_values(rng, shape, "int8"), **random_quantization(rng, "int8"))
        for shape in ([2, 3, 9], [2, 9, 5])
    )
    assert_like_litert(*product(left, right, Output((), "int32")))


def test_many_float_matrices_are_a_few_native_calls():
    rng = np.random.default_rng(0)
    model, _ = product(Input(ones(5000, 2, 3)), Input(ones(5000, 3, 4)))
    net = circlet.Interpreter(model, threads=2)
    for _ in range(2):
        left, right = (random_values(rng, s, "float32") for s in ([5000, 2, 3], [5000, 3, 4]))
        assert_results(net.run(left, right), [left @ right])
    assert is_native(net)
    assert len(only_plan(net).tape.steps) <= 4


@pytest.mark.parametrize("kind", [Constant, Input])
@pytest.mark.parametrize(
    ("left", "right"), [((2, 3, 0), (2, 0, 4)), ((0, 3, 2), (2, 4)), ((3, 2), (0, 2, 4))]
)
def test_empty_operands(kind, left, right):
    assert_gives(*product(Input(ones(*left)), kind(ones(*right))), [ones(*left) @ ones(*right)])


def test_circles_custom_batch_matmul_v2():
    rng = np.random.default_rng(0)
    left, right = (random_values(rng, shape, "float32") for shape in ([2, 3, 4], [3, 4]))
    options = {"custom_options": {"T": 0, "adj_x": False, "adj_y": True}, "format": "circle"}
    model = single_operator("BatchMatMulV2", [Input(left), Input(right)], [Output()], **options)
    assert_gives(model, [left, right], [left @ right.T])


@pytest.mark.parametrize(
    ("left", "right", "message"),
    [
        (ones(3), ones(3, 2), r"has shape \[3\], expected rank 2 or more"),
        (ones(2, 3), ones(4, 2), "has rows of 3, but .* columns of 4"),
        (ones(2, 1, 1), ones(3, 1, 1), r"the shapes \[2\] and \[3\] do not broadcast"),
        (ones(1, 1), ones(1, 1, dtype="int32"), "is int32, expected float32"),
    ],
)
def test_refusals(left, right, message):
    model, inputs = product(Input(left), Input(right))
    with pytest.raises(circlet.ModelError, match=message):
        circlet.Interpreter(model).run(*inputs)


@pytest.mark.parametrize("zero_points", [[120, 128, 131], [128] * 3])
@pytest.mark.parametrize("source", ["uint8", "int16"])
def test_zero_points_by_column_serve_every_batch(source, zero_points):
    rng = np.random.default_rng(0)
    left = rng.integers(0, 3, [2, 4, 5]).astype(source)
    right = rng.integers(131, 136, [2, 5, 3]).astype(np.uint8)
    weights = Constant(right, scale=[1.0] * 3, zero_point=zero_points, axis=2)
    model, inputs = product(Input(left, scale=1.0), weights, Output(type=source, scale=1.0))
    assert_gives(model, inputs, [(left @ (right - np.array(zero_points))).astype(source)])
