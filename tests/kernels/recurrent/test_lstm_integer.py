import numpy as np
import pytest

import circlet
from comparison import (
    Constant,
    Input,
    Output,
    assert_like_litert,
    assert_like_micro,
    assert_results,
    random_values,
)
from peers import run_litert, run_micro
from recurrent_models import (
    SEQUENCE,
    integer_inputs,
    lstm_model,
    runs_for,
    sizes,
    state,
    toss_coin,
    weights,
)


def assert_equal_runs(model, runs, expected):
    net = circlet.Interpreter(model)
    for inputs, outputs in zip(runs, expected, strict=True):
        assert_results(net.run(*inputs), outputs)


@pytest.mark.parametrize("type", ["int8", "int16"])
@pytest.mark.parametrize("seed", range(12))
def test_plain_sequence_is_like_micro(seed, type):
    rng = np.random.default_rng(seed)
    (steps, batch), (depth, units), is_time_major = (
        sizes(rng, 2, 5),
        sizes(rng, 2, 70),
        toss_coin(rng),
    )
    shape = [steps, batch, depth] if is_time_major else [batch, steps, depth]
    cell_scale = 2.0 ** rng.integers(-18, -5) * rng.choice([1, 1.2])
    gain = rng.choice([0.01, 0.5, 2, 50])
    inputs = integer_inputs(rng, shape, batch, units, type, cell_scale, gain=gain)
    model = lstm_model(
        SEQUENCE, inputs, time_major=is_time_major, cell_clip=rng.choice([0, 0.6, 10])
    )
    assert_like_micro(model, *runs_for(rng, inputs))


@pytest.mark.parametrize("power", [-15, -12, -9])
def test_every_gate_input_is_like_micro(power):
    """The source reaches each gate unchanged, so the curves see every int16."""
    inputs = integer_inputs(np.random.default_rng(0), [1, 65536, 1], 65536, 1, "int16", 2.0**power)
    inputs[0] = Input(np.arange(-32768, 32768, dtype=np.int16).reshape(1, -1, 1), scale=2**-12)
    inputs[1:5] = [Constant(np.ones((1, 1), np.int8), scale=1)] * 4
    inputs[12:16] = [Constant([0], "int64", scale=2**-12)] * 4
    assert_like_micro(lstm_model(SEQUENCE, inputs, time_major=True), *[[inputs[0].values]] * 2)


def test_weights_scaled_by_row_and_int32_biases_keep_their_meaning():
    rng = np.random.default_rng(0)
    inputs = integer_inputs(rng, [2, 3, 5], 2, 6, "int16", 2**-11)
    factors = np.array([1, 2, 1, 2, 2, 1], np.int8)
    narrow = rng.integers(-60, 60, (6, 5), np.int8)
    inputs[2] = Constant(narrow * factors[:, None], scale=2**-7)
    inputs[13] = Constant(np.zeros(6, np.int64), scale=1)
    runs = runs_for(rng, inputs)
    expected = run_micro(lstm_model(SEQUENCE, inputs), runs)
    inputs[2] = Constant(narrow, scale=factors * 2.0**-7)
    inputs[12:16] = [Constant(bias.values, "int32", scale=1) for bias in inputs[12:16]]
    assert_equal_runs(lstm_model(SEQUENCE, inputs), runs, expected)


def five_intermediates(rng, inputs):
    gates = [Output([0], "int16", scale=2.0 ** rng.uniform(-13, -8)) for _ in range(4)]
    details = {key: inputs[18].details[key] for key in ("scale", "zero_point")}
    if inputs[16]:
        details = {"scale": rng.uniform(0.004, 0.01), "zero_point": rng.integers(-30, 30)}
    return [*gates, Output([0], "int8", **details)]


@pytest.mark.parametrize("name", ["LSTM", SEQUENCE])
@pytest.mark.parametrize("seed", range(14))
def test_forms_that_micro_lacks_are_like_litert(seed, name):
    rng = np.random.default_rng(seed)
    (steps, batch), (depth, units, width) = sizes(rng, 2, 4), sizes(rng, 3)
    width = min(width, units) if toss_coin(rng) else None
    form = {"has_peepholes": toss_coin(rng), "normalizes": toss_coin(rng), "width": width}
    if form["has_peepholes"] and form["width"]:
        form["width"] = units  # LiteRT's peepholes have the output's length
    form["is_coupled"] = toss_coin(rng) or (name == SEQUENCE and not any(form.values()))
    shape = [batch, depth] if name == "LSTM" else [batch, steps, depth]
    cell_scale, gain = 2.0 ** (-9 - seed % 7), rng.choice([0.3, 1, 10])
    inputs = integer_inputs(rng, shape, batch, units, "int8", cell_scale, gain=gain, **form)
    clips = {"cell_clip": rng.choice([0, 0.6, 10]), "proj_clip": rng.choice([0, 0.5])}
    model = lstm_model(name, inputs, None, five_intermediates(rng, inputs), **clips)
    assert_like_litert(model, *runs_for(rng, inputs))


def test_peepholes_reach_the_units_beyond_a_narrow_projection():
    """LiteRT's stop at the output's length, so it is given a projection padded with zeros."""
    rng = np.random.default_rng(0)
    inputs = integer_inputs(rng, [1, 4, 5], 1, 8, "int8", 2**-12, has_peepholes=True, width=8)
    inner, runs = five_intermediates(rng, inputs), runs_for(rng, inputs)
    for matrix in inputs[5:9]:
        matrix.values[:, 3:] = 0
    padded = run_litert(lstm_model(SEQUENCE, inputs, None, inner), runs)
    for matrix in inputs[5:9]:
        matrix.values = matrix.values[:, :3]
    for projection in inputs[16:18]:
        projection.values = projection.values[:3]
    inputs[18].shape = [1, 3]
    expected = [[output[..., :3]] for (output,) in padded]
    assert_equal_runs(lstm_model(SEQUENCE, inputs, None, inner), runs, expected)


def byte_product_parts(rng):
    (batch,), (depth, units, width) = sizes(rng, 1, 3), sizes(rng, 3)
    form = {"is_coupled": toss_coin(rng), "normalizes": True, "width": min(width, units)}
    inputs = integer_inputs(rng, [batch, depth], batch, units + 1, "int8", 2**-15, **form)
    inner = []
    for _ in range(4):
        inner.append(Output([0], "int16", scale=rng.uniform(1e-3, 1e-2)))
        for scale, zero_point in zip(
            rng.uniform(0.01, 0.05, 2), rng.integers(-9, 9, 2), strict=True
        ):
            inner.append(Output([0], "int8", scale=scale, zero_point=zero_point))
    return inputs, inner


@pytest.mark.parametrize("seed", range(6))
def test_byte_products_are_like_litert(seed):
    rng = np.random.default_rng(seed)
    inputs, inner = byte_product_parts(rng)
    inputs[8].values[...] = 0  # LiteRT loses this product
    model = lstm_model("LSTM", inputs, None, inner, cell_clip=rng.choice([0, 0.4, 10]))
    assert_like_litert(model, *runs_for(rng, inputs))


def test_byte_products_keep_the_output_gates_recurrent_term():
    """With the source and the state alike, a gate's two products may change places."""
    rng = np.random.default_rng(0)
    form = {"is_coupled": True, "normalizes": True, "width": 6}
    inputs = integer_inputs(rng, [2, 6], 2, 9, "int8", 2**-15, **form)
    values, inner = inputs[0].values, byte_product_parts(rng)[1]
    inputs[0], inputs[8].values[...] = Input(values, scale=0.01), 0
    inputs[18] = Input(values, scale=0.01, variable=True)
    outputs, runs = [Output([2, 6], "int8", scale=0.01)], [[values, values]]
    expected = run_litert(lstm_model("LSTM", inputs, outputs, inner), runs)
    inputs[4], inputs[8], inner[10], inner[11] = inputs[8], inputs[4], inner[11], inner[10]
    assert_equal_runs(lstm_model("LSTM", inputs, outputs, inner), runs, expected)


@pytest.mark.parametrize(
    ("type", "cell_scale", "count", "message"),
    [
        ("int8", 2**-11, 0, "the number of intermediates is 0, expected 5 or 12"),
        (
            "int8",
            0.001,
            5,
            r"has the scale 0.001, expected a power of two from 2\*\*-15 to 2\*\*-9",
        ),
        ("int8", 2**-15, 12, "with 12 intermediates it needs normalisation and a projection"),
        ("int16", 2**-11, 5, "is int16, which has an established arithmetic only with four gates"),
    ],
)
def test_refusals(type, cell_scale, count, message):
    rng = np.random.default_rng(0)
    inputs = integer_inputs(rng, [1, 2, 3], 1, 4, type, cell_scale, is_coupled=True)
    with pytest.raises(circlet.CircletError, match=message):
        circlet.Interpreter(
            lstm_model(SEQUENCE, inputs, None, [Output([0], "int8", scale=1)] * count)
        )


@pytest.mark.parametrize("seed", range(3))
def test_basic_float_kernel_is_like_litert(seed):
    rng = np.random.default_rng(seed)
    (batch,), (depth, units) = sizes(rng, 1, 3), sizes(rng, 2)
    inputs = [
        *(Input(random_values(rng, [batch, depth], "float32")), state([batch, units])),
        *(weights(rng, [4 * units, depth + units]), weights(rng, [4 * units])),
        state([batch, units]),
    ]
    model = lstm_model("LSTM", inputs, [Output()] * 4, kernel_type="BASIC")
    assert_like_litert(model, *runs_for(rng, inputs))


@pytest.mark.parametrize("seed", range(4))
def test_basic_uint8_kernel_is_like_litert(seed):
    """The ratio needs no right shift, whose ties LiteRT's matrix library rounds its own way."""
    rng = np.random.default_rng(seed)
    (batch,), (depth, units), scale = sizes(rng, 1, 3), sizes(rng, 2), rng.uniform(2**-6, 2**-4)
    byte, short = {"scale": 2**-7, "zero_point": 128}, {"scale": 2**-11}
    matrix = rng.integers(100, 140, [4 * units, depth + units], np.uint8)
    inputs = [
        *(Input(np.zeros((batch, count), np.uint8), **byte) for count in (depth, units)),
        Constant(matrix, scale=scale, zero_point=120),
        Constant(random_values(rng, [4 * units], "int32"), scale=scale / 128),
        Input(np.zeros((batch, units), np.int16), **short),
    ]
    outputs = [Output([], "uint8", **byte), Output([], "int16", **short)] * 2
    model = lstm_model("LSTM", inputs, outputs, kernel_type="BASIC")
    assert_like_litert(model, *runs_for(rng, inputs))


@pytest.mark.parametrize("slot", [18, 19], ids=["hidden", "cell"])
@pytest.mark.parametrize(
    ("is_variable", "message"), [(True, "above 0, but is 0.0"), (False, "has the scale 0")]
)
def test_a_stored_state_with_the_scale_0_is_refused(slot, is_variable, message):
    inputs = integer_inputs(np.random.default_rng(0), [1, 2, 3], 1, 4, "int8", 2.0**-11)
    zeros = np.zeros([1, 4], inputs[slot].type)
    inputs[slot] = Constant(zeros, scale=0.0, variable=is_variable)
    model = lstm_model(SEQUENCE, inputs, [Output([1, 2, 4], "int8", scale=2.0**-7)])
    with pytest.raises(circlet.ModelError, match=message):
        circlet.Interpreter(model)
