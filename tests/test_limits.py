"""A small file cannot buy more than the limits allow, and an error leaves things in order."""

import cProfile
import pickle
import pstats
import re
import tracemalloc
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial

import numpy as np
import pytest

import circlet
from circlet import litert
from circlet.kernels import all_kernels
from circlet.kernels.window import slide
from comparison import Constant, Input, Output, assert_results, feed, single_operator
from graph_samples import (
    accumulate,
    add,
    affine_model,
    apply,
    assign,
    counted_loop,
    floats,
    handle,
)
from locations import ROOT
from model_builder import ModelBuilder, serialize

MEBIBYTE = 2**20
lowered = partial(circlet.Interpreter, limits=circlet.Limits(memory_bytes=8 * MEBIBYTE, work=2**30))


def exceeds(name):
    return pytest.raises(circlet.UnsupportedError, match=f"the limit {name} is [0-9,]+$")


@contextmanager
def refused_without_memory():
    all_kernels()
    tracemalloc.start()
    try:
        with exceeds("memory_bytes"):
            yield
        assert tracemalloc.get_traced_memory()[1] < MEBIBYTE
    finally:
        tracemalloc.stop()


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


def many(count, make):
    """A model whose outputs are `make(graph, x, number)`."""
    graph = ModelBuilder()
    x = graph.input([1, 256])
    graph.outputs(*(make(graph, x, number) for number in range(count)))
    return graph.build()


def convolution(name, image, weights, **options):
    table = "Conv2DOptions" if name == "CONV_2D" else "DepthwiseConv2DOptions"
    options = {"padding": "SAME", "stride_w": 1, "stride_h": 1} | options
    return single_operator(name, [Input(image), Constant(weights)], [Output()], table, **options)


def test_the_page_lists_every_limit():
    page = (ROOT / "docs" / "safety.md").read_text("utf-8")
    rows = dict(re.findall(r"^\| `([a-z_]+)` \| ([\d,]+) \|", page, re.MULTILINE))
    assert rows == {name: f"{value:,}" for name, value in asdict(circlet.Limits()).items()}


def test_memory_is_refused_before_it_is_taken():
    graph = ModelBuilder()
    graph.outputs(apply(graph, "FILL", [graph.input([1], "int32"), graph.constant(7.0)]))
    net = lowered(graph.build())
    net.run([2])
    with refused_without_memory():
        net.run([2**28])
    assert_results(net.run([2]), [floats(7, 7)])


def test_kept_plans_make_room_for_a_new_one():
    net = lowered(affine_model(), resizable=True)
    for length in range(200_000, 200_010):
        assert_results(net.run(zeros(length)), [zeros(length) + 2])


def test_folded_constants_count_together():
    def make(graph, x, number):
        shape = add(graph, graph.constant([2**17]), graph.constant([number]), [1], "int32")
        return apply(graph, "FILL", [shape, graph.constant(1.0)])

    lowered(many(4, make))
    with exceeds("memory_bytes"):
        lowered(many(40, make))


def test_variables_count_together():
    def make(graph, x, number):
        return graph.tensor([2**18], variable=True)

    lowered(many(4, make))
    with exceeds("memory_bytes"):
        lowered(many(9, make))


def test_one_buffer_counts_as_work_each_time_it_is_packed():
    def model(count):
        graph = ModelBuilder()
        operands = [graph.input([1, 256]), graph.constant(zeros(256, 256)), None]
        graph.outputs(*(apply(graph, "FULLY_CONNECTED", operands) for _ in range(count)))
        return graph.build()

    lowered(model(8))
    with exceeds("work"):
        lowered(model(1000))


def test_one_result_counts_each_time_it_is_listed():
    net = lowered(many(10_000, lambda graph, x, number: x))
    with exceeds("memory_bytes"):
        net.run(zeros(1, 256))


def test_a_table_of_offsets_counts():
    image = zeros(1, 1024, 1024, 1, dtype=np.int8)
    inputs = [Input(image, scale=1), Constant(image[:, :1, :1], scale=1)]
    options = {"padding": "VALID", "stride_w": 1, "stride_h": 1}
    result = Output([], "int8", scale=1)
    with pytest.raises(circlet.UnsupportedError, match=r"table of offsets .* memory_bytes"):
        lowered(single_operator("CONV_2D", inputs, [result], "Conv2DOptions", **options))


def test_temporary_arrays_count():
    model = single_operator("WHERE", [Input(zeros(2**19))], [Output([], "int64")])
    with pytest.raises(circlet.UnsupportedError, match=r"temporary arrays .* memory_bytes"):
        lowered(model)


@pytest.mark.parametrize(
    ("name", "shapes", "types"),
    [
        ("SPARSE_TO_DENSE", [[2**27, 0], [0], [], []], ["int64", "int32", "int8", "int8"]),
        ("FULLY_CONNECTED", [[2, 0], [2**27, 0]], ["int8", "int8"]),
        ("FULLY_CONNECTED", [[1, 1], [2**22, 1]], ["int8", "int8"]),
        ("SQUEEZE", [[2**30]], ["int8"]),
    ],
)
def test_declared_shapes_are_refused_before_a_kernel_acts_on_them(name, shapes, types):
    graph = ModelBuilder()
    inputs = [graph.input(*each, scale=1) for each in zip(shapes, types, strict=True)]
    graph.operator(name, inputs, [result := graph.tensor([], "int8", scale=1)])
    graph.outputs(result)
    with refused_without_memory():
        lowered(graph.build())


@pytest.mark.filterwarnings("error")
def test_extreme_scales_give_no_warning():
    def identity(dtype, scale):
        graph = ModelBuilder()
        graph.outputs(graph.input([1], dtype, scale=scale))
        return circlet.Interpreter(graph.build())

    assert_results(identity("int8", 2e38).predict(np.float64([1e40])), [floats(np.inf)])
    signalling_nan = np.uint32([0x7F800001]).view(np.float32)
    with pytest.raises(circlet.ModelError, match="a scale must be finite"):
        identity("int32", signalling_nan)


def test_the_work_of_a_native_run_is_refused_at_load():
    graph = ModelBuilder()
    options = {"filter_width": 4096, "filter_height": 4096, "stride_w": 1, "stride_h": 1}
    image = graph.input([1, 4096, 4096, 1])
    graph.outputs(apply(graph, "MAX_POOL_2D", [image], [], "float32", "Pool2DOptions", **options))
    with exceeds("work"):
        circlet.Interpreter(graph.build())


def test_the_turns_of_a_loop_share_the_work_of_a_run():
    net = lowered(counted_loop([[2**16]], lambda body, a: [add(body, a, a)]))
    with exceeds("work"):
        net.run(100_000, zeros(2**16))
    assert_results(net.run(3, zeros(2**16) + 1), [zeros(2**16) + 8])


@pytest.mark.parametrize(
    ("name", "inputs", "result", "options"),
    [
        (
            "LSH_PROJECTION",
            [Input(zeros(2**10, 32)), Input(zeros(2**15))],
            Output([], "int32"),
            {"table": "LSHProjectionOptions", "type": "DENSE"},
        ),
    ],
)
def test_numpy_steps_that_outgrow_their_tensors_count(name, inputs, result, options):
    fields = dict(options)
    net = lowered(single_operator(name, inputs, [result], fields.pop("table"), **fields))
    with exceeds("work"):
        net.run(*feed(inputs))


def test_every_value_of_every_window_counts():
    inputs = [Input(zeros(2**18)), Constant(0.0), *(Constant(np.int64([n])) for n in (2**17, 1, 1))]
    with exceeds("work"):
        lowered(
            single_operator(
                "REDUCE_WINDOW", inputs, [Output()], "ReduceWindowOptions", reduce_function="ADD"
            )
        )


def test_routines_are_refused_before_any_is_compiled(monkeypatch):
    monkeypatch.setattr("circlet.native.program.address_of", pytest.fail)
    graph = ModelBuilder()
    operands = [graph.input([1, 1, 1000, 16]), graph.constant(zeros(1, 1, 1, 16))]
    layer = "DEPTHWISE_CONV_2D", operands, [], "float32", "DepthwiseConv2DOptions"
    graph.outputs(*(apply(graph, *layer, stride_h=1, stride_w=n) for n in range(1, 900)))
    with exceeds("routines"):
        circlet.Interpreter(graph.build())


@pytest.mark.parametrize("name", ["CONCATENATION", "ADD_N"])
def test_planning_is_linear_in_an_operators_inputs(name):
    def calls(count):
        graph = ModelBuilder()
        graph.outputs(apply(graph, name, [graph.input([1]) for _ in range(count)]))
        content = graph.build()
        circlet.Interpreter(content)  # compiles
        with cProfile.Profile() as profile:
            circlet.Interpreter(content)
        return pstats.Stats(profile).total_calls

    assert calls(400) < 5 * calls(100)


def test_tables_are_limited():
    limits = circlet.Limits(tables=100)
    circlet.Interpreter(many(50, lambda graph, x, number: graph.input([1])), limits=limits)
    with exceeds("tables"):
        circlet.Interpreter(many(100, lambda graph, x, number: graph.input([1])), limits=limits)


def test_offsets_cannot_be_made_to_wrap():
    with pytest.raises(circlet.InputError, match=r"array_bytes .* from 0 to 2,147,483,647"):
        circlet.Limits(array_bytes=2**40)
    with exceeds("array_bytes"):
        circlet.Interpreter(affine_model(2**29))


def test_limits_belong_to_one_interpreter_and_its_copies():
    small, usual = lowered(affine_model(), resizable=True), circlet.Interpreter(affine_model(2**21))
    for net in small, pickle.loads(pickle.dumps(small)):
        assert net.limits.memory_bytes == 8 * MEBIBYTE
        with exceeds("memory_bytes"):
            net.run(zeros(2**21))
    assert_results(usual.run(zeros(2**21)), [zeros(2**21) + 2])


def test_limits_cannot_be_assigned_or_misspelt():
    with pytest.raises(AttributeError):
        circlet.limits.MEMORY_BYTES = 1
    with pytest.raises(AttributeError):
        circlet.Limits().memory_bytes = 1
    with pytest.raises(circlet.InputError, match=r"the limit work is 1000\.0, expected an int"):
        circlet.Limits(work=1e3)
    with pytest.raises(circlet.InputError, match=r"expected a circlet\.Limits"):
        circlet.Interpreter(affine_model(), limits={"work": 1})


def test_the_drop_in_keeps_to_its_limits_when_it_allocates():
    graph = ModelBuilder()
    shape = apply(graph, "SHAPE", [graph.input([1], "int8")], [1], "int32")
    graph.outputs(apply(graph, "FILL", [shape, graph.constant(7.0)], [1]))
    net = litert.Interpreter(model_content=graph.build(), limits=lowered.keywords["limits"])
    for length in 4 * MEBIBYTE, 9 * MEBIBYTE:  # too much as the result, then as the input
        net.resize_tensor_input(0, [length])
        with pytest.raises(RuntimeError, match="the limit memory_bytes"):
            net.allocate_tensors()


def test_one_text_cannot_be_unfolded_by_many_tensors():
    graph = ModelBuilder()
    graph.outputs(*(graph.constant([b"x" * (100_000 if n == 0 else 1)]) for n in range(20)))
    model = graph.to_object()
    for tensor in model.subgraphs[0].tensors:
        tensor.buffer = 1
    with pytest.raises(circlet.ModelError, match="refers to the same bytes so often"):
        circlet.Interpreter(serialize(model))


@pytest.mark.parametrize("name", ["CONV_2D", "DEPTHWISE_CONV_2D"])
@pytest.mark.parametrize("dilation", [3000, 2**31 - 1])
def test_a_huge_dilation_takes_no_memory(name, dilation):
    """Only the middle tap meets the image."""
    rng = np.random.default_rng(0)
    image, weights = (rng.normal(size=(1, n, n, 2)).astype(np.float32) for n in (4, 3))
    model = convolution(
        name, image, weights, dilation_w_factor=dilation, dilation_h_factor=dilation
    )
    products = image * weights[0, 1, 1]
    expected = products.sum(3, keepdims=True) if name == "CONV_2D" else products
    assert_results(lowered(model).run(image), [expected])


def test_a_compact_window_meets_the_same_values():
    def meetings(window):
        starts = np.arange(window.outputs) * window.stride - window.before
        places = np.add.outer(starts, np.arange(window.taps) * window.dilation)
        return np.where((places >= 0) & (places < window.size), places, -1).tolist()

    for *axis, padding in (
        np.random.default_rng(0).integers(1, [7, 6, 5, 40, 60], (2000, 5)).tolist()
    ):
        window = slide(*axis, "SAME")
        for each in window, window._replace(before=padding, outputs=padding % 5):
            assert meetings(each.compact()) == meetings(each)
            assert each.compact().before >= 0


def test_a_buffer_may_follow_an_unchecked_one_of_too_low_a_rank():
    graph = ModelBuilder()
    unknown = apply(
        graph, "FILL", [graph.input([1], "int32"), graph.constant(np.int8(0))], [], "int8"
    )
    sources = {(): unknown, (1, 5, 1, 1): graph.input([1, 1, 1, 1], "int8")}
    graph.outputs(*(apply(graph, "CIRCULAR_BUFFER", [x], s, "int8") for s, x in sources.items()))
    with pytest.raises(circlet.CircletError, match="CIRCULAR_BUFFER"):
        circlet.Interpreter(graph.build()).run([1], zeros(1, 1, 1, 1, dtype=np.int8))


@pytest.mark.parametrize(
    ("length", "index", "error"),
    [(2, 5, "ExecutionError"), (-1, 0, "ExecutionError"), (2**28, 0, "UnsupportedError")],
)
def test_after_an_error_state_keeps_what_the_run_had_written(length, index, error):
    graph = ModelBuilder()
    total = accumulate(graph, handle(graph, "before"), graph.constant([1.0]), [1])
    copies = apply(graph, "TILE", [total, graph.input([1], "int32")], [2])
    picked = apply(graph, "GATHER", [copies, graph.input([1], "int32")], [1])
    assign(graph, handle(graph, "after"), picked)
    graph.outputs(picked)
    net = lowered(graph.build())
    net.run([2], [0])
    saved = net.save_state()
    with pytest.raises(getattr(circlet, error)):
        net.run([length], [index])
    assert net.save_state() == {"before": 2, "after": 1}
    assert_results(net.run([2], [1]), [floats(3)])
    net.restore_state(saved)
    assert_results(net.run([2], [1]), [floats(2)])
    net.reset()
    assert_results(net.run([2], [1]), [floats(1)])


@pytest.mark.parametrize("name", ["RESHAPE", "BROADCAST_TO", "FILL", "SCATTER_ND"])
def test_a_shape_is_counted_before_its_lengths_are_multiplied(name):
    shape, one = Constant(np.full(2**20, 2**31 - 1, np.int32)), Input(zeros(1))
    inputs = {
        "FILL": [shape, Input(zeros())],
        "SCATTER_ND": [Input(zeros(1, 1, dtype=np.int32)), one, shape],
    }.get(name, [one, shape])
    with pytest.raises(circlet.UnsupportedError, match="has 1,048,576 axes; the limit rank is 32"):
        circlet.Interpreter(single_operator(name, inputs, [Output()]))


def test_so_is_a_shape_among_the_options():
    lengths = [2**31 - 1] * 1000
    model = single_operator(
        "RESHAPE", [Input(zeros(1))], [Output()], "ReshapeOptions", new_shape=lengths
    )
    with exceeds("rank"):
        circlet.Interpreter(model)
