"""What diff says beyond where: why a layer loses, and what that costs in accuracy."""

import math
import re

import numpy as np
import pytest

from circlet import InputError, Interpreter
from circlet.data.roles import Keys
from circlet.workbench import diff_models
from circlet.workbench.pages.diff import summary, write_diff_page
from graph_samples import apply
from model_builder import ModelBuilder
from peers import run_litert, run_micro
from quality_samples import FLOAT, HELD_OUT, INT8, held_out, save

X = np.random.default_rng(0).integers(-120, 120, (50, 1, 4)).astype("f4") / 8
WEIGHTS = np.float32([[3, -1, 2, 1], [1, 1, -2, 0], [0, 2, 1, -3], [2, 0, 0, 1]]) / 3


def two_layers(scales=None, weights=WEIGHTS):
    graph, kind = ModelBuilder(), "int8" if scales else "float32"
    x = graph.input([1, 4], kind, scale=scales and 1 / 8, name="x")
    for number, own in enumerate([weights, WEIGHTS]):
        stored = graph.constant(np.rint(own * 3), "int8", scale=1 / 3) if scales else None
        y = graph.tensor([1, 4], kind, scale=scales and scales[number], name=f"y{number}")
        layer = [x, graph.constant(own) if stored is None else stored, None]
        graph.operator("FULLY_CONNECTED", layer, [x := y], "FullyConnectedOptions")
    graph.outputs(x, apply(graph, "SHAPE", [x], [2], "int32", "ShapeOptions", out_type="int32"))
    return Interpreter(graph.build())


def decibels(signal, errors):
    return 10 * math.log10(np.sum(np.square(signal, dtype=float)) / np.sum(np.square(errors)))


def test_clipping_and_rounding_by_formula(tmp_path):
    result = diff_models(two_layers(), two_layers([0.13, 0.7]), [save(tmp_path, x=X)])
    first, second, shape = result.layers
    exact = X @ WEIGHTS.T
    steps = np.rint(exact / 0.13)
    stored, is_clipped = np.clip(steps, -128, 127) * 0.13, (steps < -128) | (steps > 127)
    assert result.worst is first and first.causes.main == "clipping" and shape.causes is None
    assert first.causes.data_range == pytest.approx((exact.min(), exact.max()))
    assert first.causes.stored_range == pytest.approx((-128 * 0.13, 127 * 0.13))
    for figure, part in (("clipping_db", is_clipped), ("rounding_db", ~is_clipped)):
        expected = decibels(exact, (stored - exact)[part])
        assert getattr(first.causes, figure) == pytest.approx(expected, abs=0.01)
    assert summary(result)["Mostly by"].startswith("clipping: the data spans -")
    assert second.causes.clipping_db == math.inf


def test_a_layer_is_not_blamed_for_what_it_inherits(tmp_path):
    damaged = two_layers([0.4, 0.7], WEIGHTS + np.eye(4, dtype="f4") / 3)
    result = diff_models(two_layers(), damaged, [save(tmp_path, x=X)])
    first, second, _ = result.layers
    exact = X @ WEIGHTS.T
    graph = ModelBuilder()  # the second layer by itself
    operands = [
        graph.input([1, 4], "int8", scale=0.4),
        graph.constant(np.rint(WEIGHTS * 3), "int8", scale=1 / 3),
        None,
    ]
    graph.outputs(y := graph.tensor([1, 4], "int8", scale=0.7))
    graph.operator("FULLY_CONNECTED", operands, [y], "FullyConnectedOptions")
    runs = np.rint(exact / 0.4).astype("i1")[:, None]
    own = np.reshape(run_micro(graph.build(), runs), exact.shape) * 0.7
    expected = decibels(exact @ WEIGHTS.T, own - exact @ WEIGHTS.T)
    assert second.causes.own_db == pytest.approx(expected, abs=0.1)
    assert second.causes.own_db > second.errors.sqnr_db + 15
    assert first.causes.own_db == pytest.approx(first.errors.sqnr_db)
    assert (first.causes.main, second.causes.main) == ("weights and inputs", "rounding")
    write_diff_page(tmp_path / "page.html", "t", result)
    bars = re.findall(r"<title>([^<]*): (\S+) dB", (tmp_path / "page.html").read_text("utf-8"))
    assert bars[0][0] == "0 FULLY_CONNECTED" and len(bars) == 3
    assert sorted(bars, key=lambda bar: -float(bar[1])) == bars


def test_both_accuracies(tmp_path):
    pixels, digits, scores = (each[:150] for each in held_out())
    floats = run_litert(FLOAT.read_bytes(), [[each[None] / np.float32(255)] for each in pixels])
    nets = Interpreter(FLOAT), Interpreter(INT8)
    first, second = diff_models(*nets, [HELD_OUT], limit=150).accuracies
    assert first.correct == np.sum(np.reshape(floats, (150, 10)).argmax(1) == digits)
    assert second.correct == np.sum(scores.reshape(150, 10).argmax(1) == digits)
    odd = [save(tmp_path, x=pixels[:3], label=np.array([1, 2, 77]))]
    assert diff_models(*nets, odd).accuracies is None
    with pytest.raises(InputError, match="is 77, expected"):
        diff_models(*nets, odd, keys=Keys(classes="label"))
