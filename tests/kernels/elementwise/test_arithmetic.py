import numpy as np
import pytest

from comparison import (
    Constant,
    Input,
    Output,
    assert_like_litert,
    assert_like_micro,
    random_quantization,
    random_values,
    single_operator,
)
from elementwise_cases import (
    any_quantization,
    assert_is,
    assert_near_real,
    assert_refused,
    broadcasting_shapes,
    elementwise,
    quantized_input,
    real_values,
)
from peer_checks import PEERS

OPTIONS = {"ADD": "AddOptions", "SUB": "SubOptions", "MUL": "MulOptions"}
NAMES = [*OPTIONS, "SQUARED_DIFFERENCE"]
FUNCTIONS = dict(
    zip(NAMES, [np.add, np.subtract, np.multiply, lambda x, y: (x - y) ** 2], strict=True)
)


def arithmetic(name, inputs, output=None, activation="NONE", **fields):
    if name in OPTIONS:
        fields["fused_activation_function"] = activation
    return elementwise(name, inputs, output, OPTIONS.get(name), **fields)


@pytest.mark.parametrize(
    ("name", "dtype", "peer"),
    [(name, dtype, "micro") for name in NAMES for dtype in ("int8", "int16")]
    + [(name, "uint8", "litert") for name in OPTIONS],
)
def test_quantized(name, dtype, peer):
    rng = np.random.default_rng(1)
    for activation in ("NONE", "RELU", "RELU6", "RELU_N1_TO_1"):
        inputs = [quantized_input(rng, shape, dtype) for shape in broadcasting_shapes(rng)]
        PEERS[peer](*arithmetic(name, inputs, any_quantization(rng, dtype), activation))


@pytest.mark.parametrize("name", ["ADD", "SUB"])
@pytest.mark.parametrize(("dtype", "peer"), [("int8", "micro"), ("uint8", "litert")])
def test_large_sums_are_exact_for_every_pair_of_bytes(name, dtype, peer):
    rng = np.random.default_rng(5)
    values = np.arange(256).astype(dtype)
    for activation in ["NONE", "RELU", "RELU6"] * 4:
        inputs = [Input(x, **random_quantization(rng, dtype)) for x in np.meshgrid(values, values)]
        PEERS[peer](*arithmetic(name, inputs, random_quantization(rng, dtype), activation))


@pytest.mark.parametrize("name", NAMES)
def test_float(name):
    rng = np.random.default_rng(2)
    for activation in ("NONE", "RELU", "RELU6", "RELU_N1_TO_1"):
        inputs = [random_values(rng, shape, "float32") for shape in broadcasting_shapes(rng)]
        assert_like_micro(*arithmetic(name, inputs, None, activation), tolerance=0)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", ["int32", "int64", "uint32", "float16", "float64"])
def test_plain_types(name, dtype):
    rng = np.random.default_rng(3)
    x, y = random_values(rng, [3, 37], dtype), random_values(rng, [37], dtype)
    wide = "float32" if dtype == "float16" else dtype  # it is rounded once
    assert_is(arithmetic(name, [x, y]), FUNCTIONS[name](x.astype(wide), y).astype(dtype), 0)


@pytest.mark.parametrize("name", ["ADD", "MUL"])
def test_int16_without_scales_is_like_litert(name):
    x = np.array([30000, -30000, 5, 300], np.int16)
    assert_like_litert(*arithmetic(name, [x, x]))


def test_complex_product():
    x, y = random_values(np.random.default_rng(4), [2, 5], "complex64")
    assert_like_litert(*arithmetic("MUL", [x, y]))


def test_integers_take_the_fused_activation():
    x, y = np.int32([-5, 2, 9]), np.int32([1])
    assert_is(arithmetic("ADD", [x, y], None, "RELU6"), np.int32([0, 3, 6]))


def test_fused_tanh():
    x = np.float32([-1, 0.25, 3])
    assert_is(arithmetic("ADD", [x, x], None, "TANH"), np.tanh(2 * x))


@pytest.mark.parametrize("name", ["ADD", "SUB"])
@pytest.mark.parametrize("is_power_of_two", [False, True])
def test_int16_scales_that_are_powers_of_two(name, is_power_of_two):
    rng = np.random.default_rng(5)
    inputs = [Input(random_values(rng, [999], "int16"), scale=2.0**n) for n in (-12, -15)]
    output = {"scale": 2.0**-12}
    assert_like_micro(*arithmetic(name, inputs, output, pot_scale_int16=is_power_of_two))


@pytest.mark.parametrize("scale", [1e-7, 2e-4, 1e3, 1e12])
def test_extreme_output_scales(scale):
    x = Input(np.int16([-32768, -3, 0, 1, 2, 32767]), scale=4.0)
    y = Input(np.int16([-32768, 2, 0, -1, 30000, 32767]), scale=4.0)
    case = arithmetic("ADD", [x, y], {"scale": scale})
    assert_near_real(case, real_values(x) + real_values(y), {"scale": scale})


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_product_of_int16_in_8_bits(dtype):
    rng = np.random.default_rng(6)
    inputs = [Input(random_values(rng, [20000], "int16") | 1, scale=2.0**-15) for _ in range(2)]
    output = {"type": dtype, "scale": 2.0**-7, "zero_point": 128 * (dtype == "uint8")}
    if dtype == "uint8":
        assert_like_litert(*arithmetic("MUL", inputs, output))
    output["scale"] = 0.01
    real = real_values(inputs[0]) * real_values(inputs[1])
    assert_near_real(arithmetic("MUL", inputs, output), real, output)


def test_constants_with_the_scale_zero():
    zeros = Constant(np.zeros(3, np.int8), scale=0.0)
    case = arithmetic("ADD", [zeros, zeros], {"scale": 1.0, "zero_point": 4})
    assert_is(case, np.int8([4, 4, 4]))


def test_empty_operands():
    x, y = np.zeros((0, 3), np.float32), np.ones(3, np.float32)
    assert_is(arithmetic("ADD", [x, y]), x)


def test_refusals():
    x = np.zeros((2, 3), np.float32)
    model = single_operator("ADD", [Input(x), Input(x.T)], [Output()])
    assert_refused((model, [x, x.T]), "the shapes [2, 3] and [3, 2] do not broadcast")
    assert_refused(arithmetic("SUB", [x, x.astype(np.int32)]), "is int32, expected float32")
    assert_refused(arithmetic("MUL", [x, x], {"type": "int8"}), "is int8, expected float32")
    stored = Input(np.int8([1]), scale=1.0)
    assert_refused(arithmetic("ADD", [stored, stored]), "is int8 but has no scale and zero point")
