import pytest

import circlet
from circlet.kernels import all_kernels
from circlet.runtime.support import REFUSED
from graph_samples import apply, call_once
from model_builder import ModelBuilder, serialize


def lacks(model):
    with pytest.raises(circlet.UnsupportedError) as raised:
        circlet.Interpreter(model)
    return [line.strip() for line in str(raised.value).splitlines()[1:]]


def test_one_error_lists_everything():
    graph = ModelBuilder()
    x, inner, unused = graph.input([1]), graph.subgraph(), graph.subgraph()
    for name in ["Mine"] * 5 + ["FlexErf"]:
        apply(graph, name, [x])
    apply(graph, "SOFTMAX", [graph.input([1], "string")])
    graph.input([1], "variant")
    call_once(graph, inner)
    apply(inner, "ethos-u", [])
    apply(unused, "NeverRun", [])
    assert lacks(graph.build()) == [
        "custom operator 'Mine': give a Python function for it in custom_operators "
        "(operators 0, 1, 2 and 2 more)",
        "custom operator 'FlexErf': TensorFlow's own Erf; convert the model without "
        "SELECT_TF_OPS, or give a Python function for it in custom_operators (operator 5)",
        f"SOFTMAX on string; it takes {', '.join(all_kernels()['SOFTMAX'].types)} (operator 6)",
        "variant tensors: tensor lists and other variants need TensorFlow's own kernels",
        "custom operator 'ethos-u': it is compiled code for an Arm Ethos-U; "
        "use the model from before Vela (operator 1:0)",
    ]


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("BCQ_GATHER", "no reference interpreter defines its arithmetic"),
        ("BCQ_FULLY_CONNECTED", "no reference interpreter defines its arithmetic"),
        ("RUN_MODEL", "opens no file that a model names"),
        ("edgetpu-custom-op", "compiled code for an Edge TPU"),
        ("STABLEHLO_SORT", "none of luci-interpreter, tflite-micro and LiteRT runs it"),
    ],
)
def test_refusals_give_their_reason(name, reason):
    graph = ModelBuilder()
    apply(graph, name, [graph.input([1])])
    [line] = lacks(graph.build("circle"))
    assert name in line
    assert reason in line


def test_nothing_is_both_refused_and_registered():
    assert not REFUSED.keys() & all_kernels().keys()


def test_a_custom_operator_is_not_the_builtin_of_its_name():
    graph = ModelBuilder()
    apply(graph, "Mine", [graph.input([1])])
    model = graph.to_object()
    model.operatorCodes[0].customCode = "RELU"
    assert lacks(serialize(model))[0].startswith("custom operator 'RELU'")
