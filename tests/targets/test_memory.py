"""The whole arena, against what builds for the Cortex-M4 and M55 reported."""

import json

import numpy as np
import pytest

from circlet import InputError
from circlet.model import load_model
from circlet.workbench.costs import Shapes
from circlet.workbench.inspection import inspect_model
from circlet.workbench.verdict import judge
from graph_samples import apply
from locations import DIGITS
from model_builder import ModelBuilder

MODEL = DIGITS / "digits.tflite"


def on(source, target, cpu="cortex-m4"):
    return inspect_model(source, [target], cpu).targets[0]


def test_measured_arenas(shared):
    rows = json.loads((shared / "targets" / "arena.json").read_text("utf-8"))
    assert rows
    for case, row in rows.items():
        model = load_model(next((shared / "cases" / case).glob("model.*")))
        shapes = [Shapes(subgraph, {}) for subgraph in model.subgraphs]
        for cpu, measured in row.items():
            assert judge(model, shapes, "cmsis-nn", cpu).arena_bytes == measured["total"], case


def test_the_cores_differ_by_their_scratch_and_sums():
    """At the second convolution, whose windows have 144 values. MVE keeps 10 sums of weights."""
    portable, dsp, mve = (
        on(MODEL, "tflite-micro"),
        on(MODEL, "cmsis-nn"),
        on(MODEL, "cmsis-nn", "cortex-m55"),
    )
    assert portable.arena_bytes == on(MODEL, "tflite-micro", "cortex-m55").arena_bytes
    head, structs = (256 + 512 + 4 * 144) - 1280, 2 * 16 + 32
    assert abs(dsp.arena_bytes - portable.arena_bytes - head - structs) <= 16
    assert mve.arena_bytes - dsp.arena_bytes == 48


def test_planning_many_small_tensors_takes_more_than_their_arena():
    graph = ModelBuilder()
    tensor = graph.input([1])
    for _ in range(99):
        tensor = apply(graph, "NEG", [tensor], [1])
    graph.outputs(tensor)
    found = on(graph.build(), "tflite-micro")
    assert found.arena_peak_bytes - found.arena_bytes == pytest.approx(100 * (24 + 40), abs=100)


def test_what_is_not_modelled_is_none():
    graph = ModelBuilder()
    graph.outputs(apply(graph, "GELU", [graph.constant(np.ones(2, "float32"))], [2]))
    assert on(graph.build(), "cmsis-nn").arena_bytes is None
    assert (on(MODEL, "luci").cpu, on(MODEL, "luci").arena_bytes) == (None, None)
    with pytest.raises(InputError, match="cortex-m55"):
        on(MODEL, "cmsis-nn", "cortex-m7")
