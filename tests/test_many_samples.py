"""`run_many` and `predict_many` give what a fresh interpreter gives for each sample."""

import numpy as np
import pytest

import circlet
from circlet.runtime.executor import Executor
from comparison import assert_results
from graph_samples import (
    accumulator_model,
    add,
    affine_model,
    apply,
    counted_loop,
    floats,
    history_model,
)
from locations import DIGITS
from model_builder import ModelBuilder

pytestmark = pytest.mark.parametrize("threads", [1, 2])


@pytest.fixture(scope="module")
def digits():
    """Pixels, and tflite-micro's scores for them."""
    with np.load(DIGITS / "held_out.npz") as held_out:
        return (held_out["pixels"].astype(int) - 128).astype(np.int8), held_out["scores"]


def real(stored, spec):
    return (
        (stored.astype(int) - spec.quantization.zero_point) * spec.quantization.scales[0]
    ).astype("f")


def test_samples_come_as_rows_or_whole(threads, digits, monkeypatch):
    net, (pixels, scores) = circlet.Interpreter(DIGITS / "digits.tflite", threads), digits
    assert_results(net.run_many(pixels), [scores])
    assert_results(net.run_many(pixels[:1]), [scores[:1]])
    assert_results(net.run_many(pixels[::-2, None]), [scores[::-2, None]])
    runs, run = [], Executor.run
    monkeypatch.setattr(Executor, "run", lambda *given: runs.append(None) or run(*given))
    assert_results(net.run_many({net.inputs[0].name: pixels}), [scores])
    assert len(runs) == 1, "all but the first sample are left to native code"


def test_real_values_are_checked_sample_by_sample(threads, digits):
    net, (pixels, scores) = circlet.Interpreter(DIGITS / "digits.tflite", threads), digits
    images = real(pixels, net.inputs[0])
    assert_results(net.predict_many(images), [real(scores, net.outputs[0])], 0)
    for wrong, message in (255 * images[5], "takes real values"), (np.nan, "cannot hold NaN"):
        given = images.copy()
        given[5] = wrong
        with pytest.raises(circlet.InputError, match=f"^sample 5: .*{message}"):
            net.predict_many(given)


def test_each_sample_starts_from_the_first_state_and_leaves_ours(threads):
    net, steps = circlet.Interpreter(accumulator_model(), threads), np.arange(10.0).reshape(5, 2)
    net.run([1, 1])
    assert_results(net.run_many(steps), [np.float32(steps + floats(10, 20))])
    assert_results(net.run([0, 0]), [floats(11, 21)])


def test_state_that_changes_shape_starts_again_too(threads):
    net = circlet.Interpreter(history_model(floats(7)), threads)
    assert_results(net.run_many([[1], [2], [3]]), [floats([7, 1], [7, 2], [7, 3])])


def test_the_limit_of_turns_holds_for_each_sample(threads):
    model = counted_loop([[1]], lambda body, a: [add(body, a, a, [1])])
    net = circlet.Interpreter(model, threads, limits=circlet.Limits(loop_iterations=4))
    counts, ones = np.int32([4, 0, 3, 4, 4, 1]), np.ones((6, 1))
    assert_results(net.run_many(counts, ones), [np.float32(2 ** counts[:, None])])
    counts[4:] = 5
    with pytest.raises(circlet.ExecutionError, match=r"^sample 4: .*\(WHILE\).*loop_iterations"):
        net.run_many(counts, ones)


def test_outputs_may_be_inputs_constants_or_repeated(threads):
    graph = ModelBuilder()
    x = graph.input([2])
    graph.outputs(x, graph.constant([5.0]), *[add(graph, x, x, [2])] * 2)
    given = np.arange(8, dtype=np.float32).reshape(4, 2)
    results = circlet.Interpreter(graph.build(), threads).run_many(given)
    assert_results(results, [given, np.full((4, 1), 5, "f"), 2 * given, 2 * given])


def test_results_of_several_shapes_are_refused(threads):
    graph = ModelBuilder()
    graph.outputs(apply(graph, "WHERE", [graph.input([2], "bool")], [1, 1], "int64"))
    net = circlet.Interpreter(graph.build(), threads)
    assert_results(net.run_many([[True, False], [False, True]]), [np.int64([[[0]], [[1]]])])
    with pytest.raises(circlet.ExecutionError, match=r"shape \[2, 1\] for sample 1, but \[1, 1\]"):
        net.run_many([[True, False], [True, True]])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.zeros(4), r"expected a number of samples and then \[4\]"),
        (np.zeros((0, 4)), "at least one"),
        (np.zeros((2, 5)), r"has shape \[5\], but the model declares \[4\]"),
    ],
)
def test_other_shapes_are_refused(threads, given, message):
    with pytest.raises(circlet.InputError, match=message):
        circlet.Interpreter(affine_model(), threads).run_many(given)
