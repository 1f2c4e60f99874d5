import numpy as np
import pytest

import circlet
from comparison import Constant, Input
from elementwise_cases import assert_is, elementwise
from model_builder import ModelBuilder

REALS, INTEGERS = np.ones((9, 3), np.float32), np.ones((9, 3), np.int32)
SCALED = {"scale": 0.5}
BYTES = Input(np.ones((9, 3), np.int8), **SCALED)
WORDS = Input(np.ones((9, 3), np.int16), **SCALED)
CURVES = ["LEAKY_RELU", "HARD_SWISH", "GELU", "ELU", "LOG", "LOGISTIC", "TANH", "RSQRT"]
BINARY = ["ADD", "SUB", "MUL", "SQUARED_DIFFERENCE", "MAXIMUM", "MINIMUM", "PRELU"]


@pytest.mark.parametrize(
    ("name", "inputs", "output"),
    [
        *((name, [REALS], None) for name in CURVES),
        *((name, [x], SCALED) for name in CURVES for x in (BYTES, WORDS)),
        *((name, [REALS, REALS], None) for name in (*BINARY, "DIV", "ADD_N")),
        *((name, [BYTES, BYTES], SCALED) for name in BINARY),
        *((name, [INTEGERS, Constant(np.int32([7]))], None) for name in ("SUB", "FLOOR_DIV")),
        ("LESS", [REALS, REALS], {"type": "bool"}),
        ("SELECT_V2", [REALS > 0, REALS, REALS], None),
        ("CAST", [INTEGERS], {"type": "float32"}),
    ],
)
def test_what_networks_use_needs_no_python(name, inputs, output):
    net = circlet.Interpreter(elementwise(name, inputs, output)[0])
    (segment,) = net._module.runners[0].latest
    assert segment.tape.steps
    assert not any(callable(step.work) for step in segment.tape.steps)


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
