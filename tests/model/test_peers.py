"""The peers accept what the builder writes."""

import os
import sys

import numpy as np
import pytest

import peers
from model_builder import ModelBuilder
from model_samples import dense_layer
from peers import PeerMissing, PeerRefused, run_litert, run_micro

both_peers = pytest.mark.parametrize("run", [run_micro, run_litert])


def negation(size):
    graph = ModelBuilder()
    x, y = graph.input([size]), graph.tensor([size])
    graph.operator("NEG", [x], [y])
    graph.outputs(y)
    return graph.build()


@both_peers
def test_each_run_has_its_own_outputs(run):
    runs = [[np.full((1, 4), value, np.int8)] for value in (13, -7)]
    results = run(dense_layer().build(), runs)
    assert [outputs[0].tolist() for outputs in results] == [[[5, 10]], [[-5, -10]]]


@both_peers
def test_unknown_operators_are_refused(run):
    graph = ModelBuilder()
    graph.operator("Nonsense", [graph.input([1])], [graph.tensor([1])], custom_options={"a": 1})
    with pytest.raises(PeerRefused):
        run(graph.build(), [[np.zeros(1, np.float32)]])


def test_litert_resizes_inputs():
    assert run_litert(negation(1), [[np.ones(3, np.float32)]])[0][0].tolist() == [-1] * 3


def test_the_arena_of_tflite_micro_grows():
    ((result,),) = run_micro(negation(1 << 19), [[np.ones(1 << 19, np.float32)]])
    assert (result == -1).all()


@both_peers
def test_the_peers_of_another_python_can_be_borrowed(run, monkeypatch):
    monkeypatch.setenv("PEER_PYTHON", os.environ.get("PEER_PYTHON", sys.executable))
    monkeypatch.setattr(peers, "_import_peer", None)
    assert run(negation(2), [[np.float32([1, -2])]])[0][0].tolist() == [-1, 2]


def test_a_missing_peer_is_named(monkeypatch):
    monkeypatch.delenv("PEER_PYTHON", raising=False)
    monkeypatch.setitem(sys.modules, "ai_edge_litert.interpreter", None)
    with pytest.raises(PeerMissing, match="ai-edge-litert is not installed"):
        run_litert(negation(1), [])
