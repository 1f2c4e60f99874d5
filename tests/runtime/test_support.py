import pytest

import circlet
from circlet.kernels import all_kernels
from circlet.runtime.support import REFUSED
from graph_samples import apply, call_once
from model_builder import ModelBuilder, serialize
from model_samples import dense_layer, edited


def lacks(model):
    with pytest.raises(circlet.UnsupportedError) as raised:
        circlet.Interpreter(model)
    return [line.strip() for line in str(raised.value).splitlines()[1:]]


def test_one_error_lists_everything():
    graph = ModelBuilder()
    x, inner, unused = graph.input([1]), graph.subgraph(), graph.subgraph()
    for name in ["Mine"] * 5 + ["FlexReluGrad"]:
        apply(graph, name, [x])
    apply(graph, "SOFTMAX", [graph.input([1], "string")])
    graph.input([1], "variant")
    call_once(graph, inner)
    apply(inner, "ethos-u", [])
    apply(unused, "NeverRun", [])
    assert lacks(graph.build()) == [
        "custom operator 'Mine': give a Python function for it in custom_operators "
        "(operators 0, 1, 2 and 2 more)",
        "custom operator 'FlexReluGrad': TensorFlow's own ReluGrad; convert the model without "
        "SELECT_TF_OPS, or give a Python function for it in custom_operators (operator 5)",
        f"SOFTMAX on string; it takes {', '.join(all_kernels()['SOFTMAX'].types)} (operator 6)",
        "variant tensors: only tensor lists run, and only between list operators, loops and "
        "branches",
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


@pytest.mark.parametrize(("name", "newest"), [("RELU", 3), ("NEG", 1), ("FlexNeg", 1)])
def test_an_operator_version_that_is_too_new(name, newest):
    def model(version):
        graph = ModelBuilder()
        x, y = graph.input([1]), graph.tensor([1])
        graph.operator(name, [x], [y], version=version)
        graph.outputs(y)
        return graph.build()

    assert circlet.Interpreter(model(newest)).run([0.0])[0] == 0
    expected = f"{name} of version {newest + 1}; circlet knows up to {newest} (operator 0)"
    assert lacks(model(newest + 1)) == [expected]
    replaced = circlet.Interpreter(model(newest + 1), custom_operators={name: lambda op, x: x + 1})
    assert replaced.run([0.0])[0] == 1


@pytest.mark.parametrize("format", ["tflite", "circle"])
def test_a_schema_version_that_is_too_new(format):
    with pytest.raises(circlet.UnsupportedError, match="the schema version is 4, and the newest"):
        circlet.Interpreter(edited(dense_layer(), {"version": 4}, format))


@pytest.mark.parametrize(
    ("name", "hardware"), [("ethos-u", "Ethos-U"), ("edgetpu-custom-op", "TPU")]
)
@pytest.mark.parametrize("scratch", [{}, {"scale": 0.0}, {"scale": [1, 2, 3]}])
def test_compiled_code_is_named_before_any_fault_of_the_graph(name, hardware, scratch):
    graph = ModelBuilder()
    apply(graph, name, [graph.input([1]), graph.tensor([8], "uint8", **scratch)])  # never written
    with pytest.raises(
        circlet.UnsupportedError, match=f"{name}.*compiled code for an .*{hardware}"
    ):
        circlet.Interpreter(graph.build())
