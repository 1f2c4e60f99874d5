"""The native entry and the Python path give the same, and keep callers' memory apart from ours."""

import gc
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import circlet
from circlet.native import host
from comparison import assert_results, random_values
from graph_samples import accumulator_model, add, affine_model, apply, floats
from locations import DIGITS
from model_builder import ModelBuilder
from tapes import forbid_the_python_path, only_plan

X = floats(1, 2, 3, 4)


def misaligned(values):
    return np.frombuffer(bytearray(b"\0" + values.tobytes()), values.dtype, offset=1)


def read_only(values):
    return np.frombuffer(values.tobytes(), values.dtype)


def flat(graph, x):
    return apply(graph, "RESHAPE", [x, graph.constant([1, 4])], [1, 4])


LAYOUTS = {
    "plain": np.copy,
    "read-only": read_only,
    "misaligned": misaligned,
    "strided": lambda values: values.repeat(2)[::2],
    "reversed": lambda values: values[::-1].copy()[::-1],
    "byte-swapped": lambda values: values.astype(">f4"),
    "subclass": lambda values: values.copy().view(np.recarray),
}
OUTPUTS = {
    "computed": (lambda graph, x: [add(graph, x, x)], lambda x: [2 * x]),
    "an input": (lambda graph, x: [x, add(graph, x, x)], lambda x: [x, 2 * x]),
    "a constant": (lambda graph, x: [graph.constant(X), add(graph, x, x)], lambda x: [X, 2 * x]),
    "a reshaped input": (lambda graph, x: [flat(graph, x)], lambda x: [x[None]]),
    "listed twice": (lambda graph, x: [add(graph, x, x)] * 2, lambda x: [2 * x] * 2),
    "and its reshape": (
        lambda graph, x: [y := add(graph, x, x), flat(graph, y), add(graph, y, x)],
        lambda x: [2 * x, 2 * x[None], 3 * x],
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("outputs", OUTPUTS)
def test_results_belong_to_the_caller(layout, outputs):
    build, formula = OUTPUTS[outputs]
    graph = ModelBuilder()
    graph.outputs(*build(graph, graph.input([4])))
    net = circlet.Interpreter(graph.build())
    inputs = [LAYOUTS[layout](X), X + 10, LAYOUTS[layout](X + 20)]
    runs = [net.run(x) for x in inputs]
    for offset, x, results in zip((0, 10, 20), inputs, runs, strict=True):
        for result, expected in zip(results, formula(X + offset), strict=True):
            assert_results([result], [expected])
            result[...] = -1
        assert x.tolist() == (X + offset).tolist()
    assert_results(net.run(X), formula(X))


def test_an_input_that_a_python_step_reads_is_still_there_as_an_output():
    graph = ModelBuilder()
    x, weights, bias = inputs = graph.input([4, 4]), graph.input([4, 4]), graph.input([4])
    total = apply(graph, "FULLY_CONNECTED", [x, weights, bias])
    for _ in range(3):
        total = apply(graph, "TILE", [total, graph.constant([2, 1])])
    graph.outputs(*inputs, total)
    net = circlet.Interpreter(graph.build())
    assert only_plan(net).entry and only_plan(net).tape.has_python
    feed = np.outer(X, X), np.eye(4, dtype=np.float32), X
    assert_results(net.run(*feed), [*feed, np.tile(feed[0] + X, (8, 1))])


def test_plain_arrays_need_no_python(monkeypatch):
    net = circlet.Interpreter(affine_model(), resizable=True)
    net.run(X[:2])
    net.trace(X)
    net.run(X)
    forbid_the_python_path(monkeypatch)
    assert_results(net.run(read_only(X)), [3 * X + 2])


def reshaping_net():
    graph = ModelBuilder()
    graph.outputs(apply(graph, "RESHAPE", [graph.input([4]), graph.input([2], "int32")], [2, 2]))
    return circlet.Interpreter(graph.build(), resizable=True)


def test_plans_that_an_inputs_values_choose_have_entries_too(monkeypatch):
    net, shapes = reshaping_net(), np.int32([[1, 4], [2, 2], [4, -1]])
    for shape in shapes:
        net.run(X, shape)
    forbid_the_python_path(monkeypatch)
    for shape in shapes:
        assert_results(net.run(2 * X, shape), [2 * X.reshape(shape)])
        assert net.planned_shapes()[2] == X.reshape(shape).shape


def test_such_an_entry_serves_only_what_it_was_planned_for():
    net, shape = reshaping_net(), np.int32([-1, 2])
    for values, given in [(X, shape), (X[:2], shape), (X, [1, 4]), (X, shape[::-1]), (X, shape)]:
        assert_results(net.run(values, given), [values.reshape(given)])
    for length in range(1, 40):
        values = np.arange(length, dtype=np.float32)
        assert_results(net.run(values, np.int32([length, 1])), [values[:, None]])
    with pytest.raises(circlet.InputError):
        net.run(values)


@pytest.mark.parametrize(
    "name", ["wakeword_okay_nabu_split_v", "wakeword_hey_jarvis_v2", "lyra_encoder"]
)
def test_streaming_models_need_no_python(shared, monkeypatch, name):
    folder = shared / "cases" / "wild" / name
    net = circlet.Interpreter(folder / "model.tflite")
    forbid_the_python_path(monkeypatch)
    with np.load(folder / "data.npz") as data:
        assert_results(net.run(data["r0_in0"]), [data["r0_out0"]], 1e-3)


def test_an_unknown_layout_of_arrays_takes_the_python_path(monkeypatch):
    assert host._has_known_layout()
    monkeypatch.setattr(host, "ARRAY_DTYPE", 4)
    monkeypatch.setattr(host, "HAS_KNOWN_LAYOUT", host._has_known_layout())
    net = circlet.Interpreter(affine_model())
    assert only_plan(net).entry is None
    assert_results(net.run(X), [3 * X + 2])


def test_a_32_bit_python_is_refused(monkeypatch):
    monkeypatch.setattr(host.ctypes, "c_void_p", host.ctypes.c_int32)
    with pytest.raises(circlet.UnsupportedError, match="needs a 64-bit Python"):
        circlet.Interpreter(affine_model())


def test_a_second_run_on_the_same_input_gives_the_same():
    net = circlet.Interpreter(DIGITS / "digits.tflite")
    x = random_values(np.random.default_rng(0), net.inputs[0].shape, "int8")
    kept, first = x.copy(), net.run(x)
    assert_results(net.run(x) + net.run(np.asfortranarray(x)) + [x], [*first, *first, kept])


def test_the_models_bytes_are_neither_written_nor_needed_again():
    graph = ModelBuilder()
    sources = [graph.constant([[1.0, 2.0], [3.0, 4.0]]), graph.input([1, 1], "int32")]
    graph.outputs(apply(graph, "GATHER_ND", sources, [9, 9, 9]))
    content = graph.build()
    buffer = bytearray(content)
    for source in (memoryview(buffer).toreadonly(), buffer):
        net = circlet.Interpreter(source)
        assert_results(net.run([[1]]), [floats([3, 4])])
        assert net.model.content == buffer == content
    buffer[:] = bytes(len(buffer))
    assert_results(net.run([[1], [0]]), [floats([3, 4], [1, 2])])


@pytest.mark.parametrize("layout", ["plain", "strided"])
def test_references_and_memory_stay_flat(layout):
    net, x = circlet.Interpreter(affine_model()), LAYOUTS[layout](X)

    def after(count):
        for _ in range(count):
            net.run(x)
        gc.collect()
        return tracemalloc.get_traced_memory()[0], sys.getrefcount(x), sys.getrefcount(x.dtype)

    tracemalloc.start()
    try:
        (start, *before), (end, *references) = after(100), after(2000)
    finally:
        tracemalloc.stop()
    assert references == before
    assert end - start < 2000


def test_results_outlive_their_interpreter():
    results = circlet.Interpreter(affine_model()).run(X)
    gc.collect()
    assert results[0].flags.owndata
    assert_results(results, [3 * X + 2])


def test_eight_threads_share_an_interpreter():
    net = circlet.Interpreter(affine_model(4096), resizable=True)

    def work(seed):
        rng = np.random.default_rng(seed)
        for _ in range(100):
            x = random_values(rng, rng.choice([4096, 4096, 4096, 7]), "float32")
            results = net.trace(x, tensors="y").values() if rng.random() < 0.1 else net.run(x)
            assert_results(list(results), [3 * x + 2])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_threads_lose_no_update_of_state():
    net = circlet.Interpreter(accumulator_model())
    inputs = [floats(1, 1), floats(1, 0, 1)[::2]] * 1000
    with ThreadPoolExecutor(8) as pool:
        totals = [results[0][0] for results in pool.map(net.run, inputs)]
    assert sorted(totals) == list(range(11, 2011))
