"""The details dictionaries equal LiteRT's."""

import numpy as np
import pytest

from graph_samples import add, branch, counted_loop, multiply
from litert_scripts import all_details, on_both, open_model, plain
from locations import DIGITS
from model_builder import ModelBuilder
from model_samples import dense_layer, edited, sparse_model


def assert_same_details(content, kernels="BUILTIN_REF", **options):
    """When opened, when allocated, and after a run."""

    def script(module):
        net = open_model(module, content, kernels, **options)
        # That option makes LiteRT apply XNNPACK already in its constructor.
        is_eager = "experimental_default_delegate_latest_features" in options
        stages = [] if is_eager else [all_details(net, content)]
        net.allocate_tensors()
        stages.append(all_details(net, content))
        for each in net.get_input_details():
            net.set_tensor(each["index"], np.zeros(each["shape"], each["dtype"]))
        net.invoke()
        return [*stages, all_details(net, content)]

    expected, actual = on_both(script)
    assert actual == expected


@pytest.mark.parametrize("kernels", ["AUTO", "BUILTIN_REF"])
def test_every_mlperf_tiny_model(shared, kernels):
    paths = sorted((shared / "cases" / "mlperf-tiny").glob("*/model.tflite"))
    assert paths
    for path in paths:
        assert_same_details(path.read_bytes(), kernels)


@pytest.mark.filterwarnings("ignore:.*experimental_preserve_all_tensors")
@pytest.mark.parametrize("kernels", ["AUTO", "BUILTIN_REF", "BUILTIN_WITHOUT_DEFAULT_DELEGATES"])
@pytest.mark.parametrize(
    "option",
    [
        "num_threads",
        "experimental_preserve_all_tensors",
        "experimental_default_delegate_latest_features",
        "experimental_compress_quantization_zero_points",
    ],
)
def test_options(kernels, option):
    path = "subgraphs.0.tensors.1.quantization"
    one_scale = {f"{path}.scale": [0.25], f"{path}.zeroPoint": [0]}
    for content in ((DIGITS / "digits.tflite").read_bytes(), edited(dense_layer(), one_scale)):
        assert_same_details(content, kernels, **{option: True})


def unusual_tensors():
    graph = ModelBuilder()
    graph.outputs(graph.input([2], scale=0.5, zero_point=7, signature=[3]))
    graph.input([2], "string")
    graph.input([], "int32", scale=0.0)
    graph.constant(np.ones((2, 3)), "int4", scale=[0.5], axis=1)
    graph.constant(np.ones((2, 64)), "int4", block_size=32, scale=np.full((2, 2), 0.25))
    graph.constant(np.ones((1, 32)), "int4", block_size=32, scale=[[2]], zero_point=[[3]])
    graph.tensor([], "resource")
    graph.signature("second", {"z": 0, "a": 1, "m": 2}, {"y": 0, "b": 0})
    graph.signature("first", {"z": 0}, {"y": 0})
    return graph


@pytest.mark.parametrize(
    "graph",
    [
        unusual_tensors(),
        sparse_model(np.eye(4, dtype=np.float32), [0, 1], {}, [1]),
        sparse_model(np.eye(4, dtype=np.float32), [0, 1, 2], {1: 2}, [1], "Uint8Vector"),
    ],
)
def test_fields_are_shown_as_the_file_has_them(graph):
    content = graph.build()
    expected, actual = on_both(lambda module: all_details(open_model(module, content), content))
    assert actual == expected


def branching_model():
    graph = ModelBuilder()
    branches = graph.subgraph(), graph.subgraph()
    for each, combine in zip(branches, (add, multiply), strict=True):
        x = each.input([1, 2])
        each.outputs(combine(each, x, x, [1, 2]))
    chosen = graph.tensor([1, 2])
    branch(graph, [graph.input([], "bool"), graph.input([1, 2])], [chosen], *branches)
    graph.outputs(add(graph, chosen, chosen, [1, 2]))
    return graph.build()


@pytest.mark.parametrize(
    ("content", "shape"),
    [
        (dense_layer().build(), [5, 4]),
        (dense_layer().build(), [2, 3, 4]),
        (branching_model(), [3, 2]),
        (counted_loop([[1, 2]], lambda body, x: [add(body, x, x, [1, 2])]), [3, 2]),
    ],
    ids=["batch", "rank", "branch", "loop"],
)
def test_shapes_follow_resizing_and_allocation(content, shape):
    def script(module):
        net = open_model(module, content)
        net.allocate_tensors()
        net.resize_tensor_input(net.get_input_details()[-1]["index"], shape)
        stages = [net.get_input_details(), net.get_output_details()]
        net.allocate_tensors()
        assert net.get_output_details()[0]["shape"][0] > 1
        return plain([*stages, net.get_input_details(), net.get_output_details()])

    expected, actual = on_both(script)
    assert actual == expected
