import numpy as np
import pytest

import circlet
from comparison import Input
from elementwise_cases import assert_is, elementwise
from model_builder import ModelBuilder
from tapes import is_native, only_plan

SCALED = {"scale": 0.5}
CURVES = ["LEAKY_RELU", "HARD_SWISH", "GELU", "LOG", "TANH", "RSQRT", "SIN", "SIGN", "RELU6"]
BINARY = ["ADD", "MUL", "MAXIMUM", "PRELU", "DIV", "FLOOR_MOD", "ADD_N"]
NORMS = ["SOFTMAX", "LOG_SOFTMAX"]


def ones(dtype):
    return Input(np.ones((9, 3), dtype), **(SCALED if dtype in ("int8", "int16") else {}))


@pytest.mark.parametrize(
    ("name", "types", "output"),
    [
        *((name, [t], t) for name in CURVES + NORMS for t in ("float16", "float64", "int8")),
        *((name, [t, t], t) for name in BINARY for t in ("float32", "int8", "int16")),
        *((name, [t, t], t) for name in ("POW", "DIV", "RIGHT_SHIFT") for t in ("int32", "int64")),
        *(("EQUAL", [t, t], "bool") for t in ("float32", "int8", "bool", "complex64")),
        *(("CAST", [t], "float16") for t in ("bool", "uint64", "complex64")),
        *(("L2_NORMALIZATION", [t], t) for t in ("float32", "int8")),
        ("SELECT_V2", ["bool", "complex128", "complex128"], "complex128"),
        ("MUL", ["complex64", "complex64"], "complex64"),
        ("LOCAL_RESPONSE_NORMALIZATION", ["float32"], "float32"),
    ],
)
def test_no_operator_needs_python(name, types, output):
    model, _ = elementwise(name, map(ones, types), {"type": output, **ones(output).details})
    net = circlet.Interpreter(model)
    assert only_plan(net).tape.steps
    assert is_native(net)


def test_bits_pass_through_a_chain_of_aliases():
    graph = ModelBuilder()
    x = graph.input([2], "float32")
    same, bits, negated, result = (graph.tensor([2], t) for t in ("f4", "i4", "i4", "f4"))
    graph.operator("CAST", [x], [same])
    graph.operator("BITCAST", [same], [bits])
    graph.operator("ADD", [bits, graph.constant([-(2**31)])], [negated])
    graph.operator("BITCAST", [negated], [result])
    graph.outputs(result)
    assert_is((graph.build(), [np.float32([1.5, -2])]), np.float32([-1.5, 2]), 0)
