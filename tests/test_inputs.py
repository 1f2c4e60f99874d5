"""What `run` and `predict` accept, and what they make of it."""

import numpy as np
import pytest

import circlet
from comparison import assert_results
from graph_samples import add, affine_model, floats
from model_builder import ModelBuilder


def echo(type, shape=(2,), **details):
    graph = ModelBuilder()
    graph.outputs(graph.input(shape, type, name="x", **details))
    return circlet.Interpreter(graph.build())


def pair(names):
    graph = ModelBuilder()
    first, second = (graph.input([1], name=name) for name in names)
    graph.outputs(add(graph, first, second, [1]), first)
    return circlet.Interpreter(graph.build())


@pytest.mark.parametrize(
    ("type", "given", "expected"),
    [
        ("float32", np.float64([0.1, 1e300]), floats(0.1, np.inf)),
        ("float32", [1, True], floats(1, 1)),
        ("float32", np.array([1, 2], ">f4"), floats(1, 2)),
        ("int8", [-128, 127], np.int8([-128, 127])),
        ("int4", np.int8([-8, 7]), np.int8([-8, 7])),
        ("uint64", np.uint64([0, 2**64 - 1]), np.uint64([0, 2**64 - 1])),
        ("int32", [], np.int32([])),
        ("bool", (True, False), np.array([True, False])),
        ("complex64", [1, 2.5], np.complex64([1, 2.5])),
        ("string", ["é", b"a\0"], np.array([b"\xc3\xa9", b"a\0"], object)),
        ("string", np.array(["a", "bc"]), np.array([b"a", b"bc"], object)),
        ("string", np.array([b"a", b"bc"]), np.array([b"a", b"bc"], object)),
    ],
)
def test_values_that_keep_their_meaning_are_converted(type, given, expected):
    [result] = echo(type, signature=[-1]).run(given)
    np.testing.assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize(
    ("type", "given", "message"),
    [
        ("int8", [1.0, 2.0], "is float64, expected int8"),
        ("int8", [0, 128], "has values from 0 to 128, but int8 holds -128 to 127"),
        ("uint8", np.int8([-1, 0]), "has values from -1 to 0, but uint8 holds 0 to 255"),
        ("int4", np.int8([0, 8]), "has values from 0 to 8, but int4 holds -8 to 7"),
        ("int64", [0, 2**70], "is object, expected int64"),
        ("bool", [0, 1], "is int64, expected bool"),
        ("float32", [1j, 0], "is complex128, expected float32"),
        ("float32", ["1", "2"], "is <U1, expected float32"),
        ("float32", None, "is object, expected float32"),
        ("float32", [[1], [1, 2]], "is not an array"),
        ("float32", [[1, 2]], r"has shape \[1, 2\], expected 1 dimensions as in \[2\]"),
        ("string", [1, 2], "needs strings, not int"),
        ("string", ["\ud800", ""], "is not valid text"),
    ],
)
def test_other_values_are_refused(type, given, message):
    with pytest.raises(circlet.InputError, match=f"^input 'x' {message}"):
        echo(type).run(given)


def test_floats_for_a_quantised_input_point_to_predict():
    with pytest.raises(circlet.InputError, match=r"predict\(\) takes real values"):
        echo("int8", scale=0.5).run(floats(1, 2))


def test_inputs_by_name():
    assert_results(pair("ab").run({"b": [1], "a": [2]}), [floats(3), floats(2)])
    with pytest.raises(circlet.InputError, match=r"\['a', 'c'\], but the model's are \['a', 'b'\]"):
        pair("ab").run({"a": [1], "c": [2]})
    with pytest.raises(circlet.InputError, match="names are not distinct"):
        pair("aa").run({"a": [1]})


@pytest.mark.parametrize("count", [0, 1, 3])
def test_the_number_of_inputs_is_checked(count):
    with pytest.raises(circlet.InputError, match=f"got {count} inputs, but the model has 2"):
        pair("ab").run(*[floats(1)] * count)


def test_predict_rounds_ties_away_from_zero_and_clamps():
    net = echo("int8", [6], scale=0.5, zero_point=3)
    results = net.predict([0.25, -0.25, 0.7, 1000, -np.inf, 0])
    assert_results(results, [floats(0.5, -0.5, 0.5, 62, -65.5, 0)], 0)


@pytest.mark.parametrize(
    ("type", "least", "most"),
    [
        ("int4", -8, 7),
        ("uint8", 0, 255),
        ("int32", -(2**31), 2**31 - 1),
        ("int64", -(2**63), 2**63),
    ],
)
def test_predict_clamps_to_the_tensors_range(type, least, most):
    assert_results(
        echo(type, [4], scale=1.0).predict([-1e30, 1e30, 1, 2]), [floats(least, most, 1, 2)]
    )


def test_predict_by_channel_by_name_and_of_a_scalar():
    assert_results(echo("int8", scale=[1.0, 4.0]).predict({"x": [5, 5]}), [floats(5, 4)])
    assert_results(echo("int8", [], scale=2.0).predict(3), [np.float32(4)])


def test_predict_leaves_plain_tensors_alone_and_refuses_nan():
    assert_results(echo("int32").predict([1, 2]), [np.int32([1, 2])])
    with pytest.raises(circlet.InputError, match="cannot hold NaN"):
        echo("int8", scale=1.0).predict([0, np.nan])


@pytest.mark.parametrize("threads", [0, -1, 1.5, None])
def test_the_number_of_threads_is_checked(threads):
    with pytest.raises(circlet.InputError, match=f"threads is {threads}"):
        circlet.Interpreter(affine_model(), threads)
