"""Where the drop-in departs from LiteRT on purpose, as docs/litert.md says."""

import gc
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import circlet
from circlet import litert
from graph_samples import accumulator_model, add, affine_model, apply, counted_loop, floats
from litert_scripts import on_both, open_model
from locations import ROOT
from model_builder import ModelBuilder
from model_samples import dense_layer


def ready(content, *inputs, **options):
    net = litert.Interpreter(model_content=content, **options)
    net.allocate_tensors()
    for details, value in zip(net.get_input_details(), inputs, strict=False):
        net.set_tensor(details["index"], value)
    return net


def output(net):
    return net.get_tensor(net.get_output_details()[0]["index"])


def test_a_tensor_that_was_not_kept_is_an_error():
    net = ready(affine_model(), floats(1, 2, 3, 4))
    net.invoke()
    for read in (lambda: net.get_tensor(2), net.tensor(2)):
        with pytest.raises(ValueError, match=r"'shifted'.* not kept.*preserve_all_tensors=True"):
            read()


def test_each_operators_output_in_resnet_is_true_or_an_error(shared):
    content = (shared / "cases" / "mlperf-tiny" / "resnet_int8" / "model.tflite").read_bytes()
    image = np.random.default_rng(0).integers(-128, 128, (1, 32, 32, 3), np.int8)

    def script(module):
        net = open_model(module, content, experimental_preserve_all_tensors=True)
        net.allocate_tensors()
        net.set_tensor(0, image)
        net.invoke()
        # From FULLY_CONNECTED on, LiteRT rounds unlike tflite-micro.
        return {i: net.get_tensor(i) for op in net._get_ops_details()[:-2] for i in op["outputs"]}

    expected, actual = on_both(script)
    np.testing.assert_equal(actual, expected)
    net = ready(content, image)
    net.invoke()
    assert len(expected) == 14
    for index in expected:
        with pytest.raises(ValueError, match="not kept"):
            net.get_tensor(index)


@pytest.mark.parametrize("preserve", [False, True])
def test_no_output_outlives_a_failed_run_or_a_resize(preserve):
    graph = ModelBuilder()
    inputs = [graph.constant([4.0, 5.0]), graph.input([1], "int32")]
    graph.outputs(apply(graph, "GATHER", inputs, [1], "float32", "GatherOptions"))
    net = ready(graph.build(), experimental_preserve_all_tensors=preserve)

    def fail():
        net.set_tensor(1, np.int32([2]))
        with pytest.raises(RuntimeError, match="GATHER") as caught:
            net.invoke()
        assert isinstance(caught.value.__cause__, circlet.ExecutionError)

    with pytest.raises(ValueError, match="has no values"):
        output(net)
    for spoil in (fail, lambda: net.resize_tensor_input(1, [2]) or net.allocate_tensors()):
        net.set_tensor(1, np.int32([1]))
        net.invoke()
        assert output(net).tolist() == [5]
        spoil()
        with pytest.raises(ValueError, match="has no values"):
            output(net)


def test_a_loop_that_did_not_turn_leaves_no_old_values():
    content = counted_loop([[1]], lambda body, x: [add(body, x, x, [1], name="twice")])
    net = ready(content, np.int32(3), floats(1), experimental_preserve_all_tensors=True)
    [twice] = (each["index"] for each in net.get_tensor_details(2) if each["name"] == "twice")
    net.invoke()
    assert net.get_tensor(twice, 2).tolist() == [8]
    net.set_tensor(0, np.int32(0))
    net.invoke()
    with pytest.raises(ValueError, match="did not write it"):
        net.get_tensor(twice, 2)


def test_inputs_are_copied_and_survive_a_run():
    values = floats(1, 2, 3, 4)
    net = ready(affine_model(), values)
    values[:] = 0
    for _ in range(3):
        net.invoke()
        assert output(net).tolist() == [5, 8, 11, 14]


def test_the_other_byte_order_is_converted():
    net = ready(affine_model(), np.array([1, 2, 3, 4], np.dtype(np.float32).newbyteorder()))
    assert net.get_tensor(0).tolist() == [1, 2, 3, 4]


def test_views_keep_their_memory_and_cannot_change_the_model():
    net = ready(affine_model(), floats(1, 2, 3, 4))
    net.invoke()
    view = net.tensor(5)()
    del net
    gc.collect()
    ready(affine_model(), floats(0, 0, 0, 0)).invoke()
    assert view.tolist() == [5, 8, 11, 14]
    with pytest.raises(ValueError, match="read-only"):
        ready(dense_layer().build()).tensor(1)().fill(0)


def test_a_view_of_strings():
    graph = ModelBuilder()
    graph.outputs(graph.input([2], "string"))
    net = ready(graph.build(), ["a", "é"])
    net.tensor(0)()[0] = 3
    with pytest.raises(RuntimeError, match="needs strings, not int"):
        net.invoke()
    net.tensor(0)()[0] = b"b"
    net.invoke()
    assert net.tensor(0)().tolist() == [b"b", "é".encode()]


def test_only_inputs_can_be_set_or_resized():
    net = ready(affine_model())
    for index, value in ((1, np.float32(2)), (5, floats(1, 2, 3, 4))):
        with pytest.raises(ValueError, match=r"cannot be set; the inputs are \[0\]"):
            net.set_tensor(index, value)
        with pytest.raises(RuntimeError, match=r"cannot be resized; the inputs are \[0\]"):
            net.resize_tensor_input(index, [7])


def test_too_large_a_shape_is_refused_and_can_be_undone():
    net = ready(affine_model())
    net.resize_tensor_input(0, [1 << 30, 1 << 30])
    with pytest.raises(RuntimeError, match="the limit array_bytes"):
        net.allocate_tensors()
    net.resize_tensor_input(0, [1])
    net.allocate_tensors()
    net.invoke()
    assert output(net).tolist() == [2]


def test_an_empty_result_can_be_read():
    graph = ModelBuilder()
    graph.outputs(apply(graph, "WHERE", [graph.input([3, 4], "bool")], [1, 2], "int64"))
    net = ready(graph.build("circle"))
    net.invoke()
    assert output(net).shape == (0, 2)


def test_reset_includes_resource_variables():
    net = ready(accumulator_model(), floats(1, 2))
    net.invoke()
    net.reset_all_variables()
    net.invoke()
    assert output(net).tolist() == [11, 22]


def test_a_runner_may_be_held_and_shared_by_threads():
    graph = ModelBuilder()
    x = graph.input([1])
    graph.outputs(y := add(graph, x, x, [1]))
    graph.signature("twice", {"x": x}, {"y": y})
    net = ready(graph.build())
    twice = net.get_signature_runner()
    net.invoke()
    inputs = [np.full(50_000 + number % 2, number, np.float32) for number in range(100)]
    with ThreadPoolExecutor(3) as pool:
        for value, result in zip(inputs, pool.map(lambda x: twice(x=x), inputs), strict=True):
            np.testing.assert_array_equal(result["y"], 2 * value)


def test_custom_operators_are_python_functions():
    graph = ModelBuilder()
    graph.outputs(apply(graph, "Negate", [graph.input([2])], [2]))
    functions = {"Negate": lambda op, x: -x}
    net = litert.InterpreterWithCustomOps([functions], model_content=graph.build())
    net.allocate_tensors()
    net.set_tensor(0, floats(1, -2))
    net.invoke()
    assert output(net).tolist() == [-1, 2]


@pytest.mark.parametrize("kind", [ValueError, OSError, circlet.UnsupportedError])
def test_delegates_are_refused(kind):
    with pytest.raises(kind, match="cannot load the delegate 'libaccelerator'"):
        litert.load_delegate("libaccelerator", {})
    with pytest.raises(kind, match="takes no experimental_delegates"):
        litert.Interpreter(model_content=affine_model(), experimental_delegates=[object()])


def test_documented_examples(monkeypatch):
    page = (ROOT / "docs" / "litert.md").read_text("utf-8")
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert examples
    monkeypatch.chdir(ROOT)
    exec("\n".join(examples), {})
