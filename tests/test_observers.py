"""Observers, and intermediate tensors on request."""

import numpy as np
import pytest

import circlet
from circlet_schema import objects as schema
from comparison import assert_results, random_values
from graph_samples import add, affine_model, apply, counted_loop, floats, multiply
from locations import DIGITS
from model_builder import ModelBuilder, serialize
from peers import run_micro

X = floats(1, 2, 3, 4)


class Log(circlet.Observer):
    def __init__(self):
        self.events = []

    def before_operator(self, operator, subgraph):
        self.events.append(f"before {subgraph}:{operator.name}")

    def after_operator(self, operator, subgraph):
        self.events.append(f"after {subgraph}:{operator.name}")

    def after_tensor_write(self, tensor, value, subgraph):
        self.events.append(f"{tensor.name} = {value.flat[0]:g}")
        value[...] = 0  # its own copy


def doubling_loop():
    model = counted_loop([[1]], lambda body, x: [add(body, x, x, [1], name="twice")])
    return circlet.Interpreter(model)


def test_events_come_in_lucis_order_until_detached():
    net, log = circlet.Interpreter(affine_model()), Log()
    net.run(X)
    net.attach(log)
    assert_results(net.run(X), [3 * X + 2])
    net.detach(log)
    assert_results(net.run(X), [3 * X + 2])
    assert log.events == [
        "x = 1",
        *("before 0:ADD", "after 0:ADD", "shifted = 2"),
        *("before 0:MUL", "after 0:MUL", "doubled = 4"),
        *("before 0:ADD", "after 0:ADD", "y = 5"),
    ]


def test_subgraphs_are_observed():
    net, log = doubling_loop(), Log()
    net.attach(log)
    net.run(1, [1])
    started = [event.split()[1] for event in log.events if event.startswith("before")]
    assert started == ["0:WHILE", "1:GREATER", "2:ADD", "2:ADD", "1:GREATER"]


def test_misuse_is_refused():
    net, log = circlet.Interpreter(affine_model()), Log()
    with pytest.raises(circlet.InputError, match="is not attached"):
        net.detach(log)
    with pytest.raises(circlet.InputError, match="expected an instance of"):
        net.attach(Log)
    net.attach(log)
    with pytest.raises(circlet.InputError, match="is already attached"):
        net.attach(log)


def test_an_observer_may_not_run_its_interpreter():
    net, observer = circlet.Interpreter(affine_model()), circlet.Observer()
    observer.before_operator = lambda *_: net.run(X)
    net.attach(observer)
    with pytest.raises(circlet.ExecutionError, match="from inside its own run"):
        net.run(X)
    net.detach(observer)
    assert_results(net.run(X), [3 * X + 2])


def test_tensors_by_name_or_index():
    net = circlet.Interpreter(affine_model())
    values = net.trace(X, tensors=["doubled", 0, (0, 2), "one"])
    assert list(values) == ["doubled", 0, (0, 2), "one"]
    assert_results(list(values.values()), [2 * X + 2, X, X + 1, np.float32(1)])
    assert list(net.trace(X)) == [0, 2, 4, 5]
    assert list(net.trace(X, tensors="y")) == ["y"]


def test_a_loop_gives_its_last_value_and_never_that_of_an_earlier_run():
    net = doubling_loop()
    assert net.trace(3, [1], tensors=["twice"]) == {"twice": 8}
    assert net.trace(0, [1], tensors=["twice"]) == {}


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("thrice", "no tensor is named 'thrice'"),
        (-1, "subgraph 0 has no tensor -1, only 4"),
        ((3, 0), "there is no subgraph 3, only 3"),
        ([0, 0], "is no tensor's name, index or"),
    ],
)
def test_unknown_tensors_are_refused(key, message):
    with pytest.raises(circlet.InputError, match=message):
        doubling_loop().trace(1, [1], tensors=[key])


def test_an_ambiguous_name_is_refused():
    graph = ModelBuilder()
    graph.outputs(apply(graph, "RELU", [graph.input([1], name="x")], name="x"))
    with pytest.raises(circlet.InputError, match=r"ask for one of \[\(0, 0\), \(0, 1\)\]"):
        circlet.Interpreter(graph.build()).trace([1], tensors=["x"])


def test_folded_weights_are_observed_and_stay_right_in_a_later_segment():
    graph = ModelBuilder()
    weights = multiply(graph, graph.constant([[1.0, 2.0]]), graph.constant(3.0), name="weights")
    x = apply(graph, "RESHAPE", [graph.input([2]), graph.input([2], "int32")])
    graph.outputs(apply(graph, "FULLY_CONNECTED", [x, weights, None]))
    net, log = circlet.Interpreter(graph.build()), Log()
    net.attach(log)
    assert net.run([1, 1], [1, 2])[0].item() == 9
    assert "weights = 3" in log.events


def assert_no_tensor_is_stale(path):
    """Each operator's output is that of the model cut off after it, in tflite-micro."""
    net = circlet.Interpreter(path)
    x = random_values(np.random.default_rng(0), net.inputs[0].shape, "int8")
    values = net.trace(x)
    cut = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    graph = cut.subgraphs[0]
    while graph.operators:
        graph.outputs = graph.operators[-1].outputs
        assert_results(
            [values[index] for index in graph.outputs], *run_micro(serialize(cut), [[x]])
        )
        graph.operators.pop()
    assert_results([values[net.outputs[0].index]], net.run(x))


def test_reused_memory_does_not_show_through():
    assert_no_tensor_is_stale(DIGITS / "digits.tflite")


def test_reused_memory_does_not_show_through_in_resnet(shared):
    assert_no_tensor_is_stale(shared / "cases" / "mlperf-tiny" / "resnet_int8" / "model.tflite")
