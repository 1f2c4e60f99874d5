"""The fuzzer's judge finds planted faults and excuses rounding, and its networks are rewritten."""

from collections import Counter
from random import Random

import numpy as np
import pytest

import circlet
from circlet import passes
from circlet.graph.printing import graph_text
from circlet.passes import operands, tables
from comparison import Input, Output, feed, single_operator
from fuzzing.jobs import Job, run_job
from fuzzing.judge import Disagreement, Judge
from fuzzing.networks import random_network
from fuzzing.seeds import Seed
from fuzzing.trial import Witnesses, try_model
from graph_samples import apply, multiply
from model_builder import ModelBuilder
from recurrent_models import float_inputs
from sketches import Sketch

ALONE = Witnesses()


def built(do, output):
    do.graph.outputs(output.index)
    return do.graph.build()


def trial(content, witnesses=ALONE):
    return try_model(Seed("", content, {}), Random(0), witnesses, Counter())


def swish():
    do = Sketch("int8")
    x = do.input(8, 256)
    return built(do, do("MUL", x, do("LOGISTIC", x)))


def test_one_wrong_entry_of_a_table_is_found(monkeypatch):
    assert trial(swish()) == "ran"
    fill = tables._table
    monkeypatch.setattr(tables, "_table", lambda *given: fill(*given) ^ np.eye(256, dtype="i1")[9])
    with pytest.raises(Disagreement, match="the optimised run differs in int8"):
        trial(swish())


def test_a_factor_that_is_wrong_by_a_thousandth_is_found(monkeypatch):
    graph = ModelBuilder()
    scaled = multiply(graph, graph.input([8, 8]), graph.constant(0.5), [8, 8])
    inputs = [scaled, graph.input([8, 8])]
    graph.outputs(apply(graph, "BATCH_MATMUL", inputs, [8, 8], "float32", "BatchMatMulOptions"))
    assert trial(graph.build()) == "ran"
    monkeypatch.setattr(operands, "scaling_of", lambda node: (node.inputs[0], 0.5005))
    with pytest.raises(Disagreement, match="the optimised run differs in float32"):
        trial(graph.build())


@pytest.mark.parametrize("role", ["back_ends", "release"])
def test_a_witness_that_is_one_step_off_is_found(monkeypatch, role):
    class Wrong:
        name = "other"

        def call(self, function, job):
            results = run_job(job._replace(options={}))
            results[1][0][3, 3] ^= 1
            return results

    monkeypatch.setattr("fuzzing.trial.TARGETS", ())  # the default, as a release has it
    witnesses = Witnesses([Wrong()]) if role == "back_ends" else Witnesses(release=Wrong())
    with pytest.raises(Disagreement, match=r"other differs in int8.*run 1, output 0: 1 of 2048"):
        trial(swish(), witnesses)


def test_a_step_is_excused_only_at_its_threshold():
    graph = ModelBuilder()
    inputs = [graph.input([2, 2]), graph.constant([[1.0, 1.0]]), None]
    total = apply(graph, "FULLY_CONNECTED", inputs, [2, 1])
    graph.outputs(apply(graph, "FLOOR", [total], [2, 1]))
    judge = Judge(Job(graph.build(), {}, [[np.float32([[1, 2], [1, 2.5]])]]))
    assert judge.check("it", [[np.float32([[2], [3]])]])
    for wrong in [[3], [2]], [[np.nan], [3]], [[3, 3]]:
        with pytest.raises(Disagreement):
            judge.check("it", [[np.float32(wrong)]])
    with pytest.raises(Disagreement, match="it fails"):
        judge.check("it", ["ExecutionError: no"])


def test_rounding_is_excused_in_an_operator_on_constants():
    graph = ModelBuilder()
    inputs = [graph.constant([[1000.0, -999.0]]), graph.constant([[1.0, 1.0]]), None]
    graph.outputs(apply(graph, "FULLY_CONNECTED", inputs, [1, 1]))
    judge = Judge(Job(graph.build(), {}, [[]]))
    assert judge.check("it", [[np.float32([[1 + 2**-14]])]])  # one step of the terms
    with pytest.raises(Disagreement):
        judge.check("it", [[np.float32([[1.1]])]])


def test_a_factor_that_overflows_may_be_applied_later():
    graph = ModelBuilder()
    doubled = apply(graph, "MUL", [graph.input([1, 1]), graph.constant([2.0])], [1, 1])
    graph.outputs(
        apply(graph, "FULLY_CONNECTED", [doubled, graph.constant([[0.25]]), None], [1, 1])
    )
    huge, small = (Judge(Job(graph.build(), {}, [[np.float32([[x]])]])) for x in (3e38, 3))
    assert huge.expected == [[np.inf]]
    assert huge.check("it", [[np.float32([[1.5e38]])]])
    with pytest.raises(Disagreement):
        small.check("it", [[np.float32([[1.5e38]])]])


def test_a_long_sum_may_be_added_up_in_any_order():
    graph, terms = ModelBuilder(), np.random.default_rng(0).normal(size=2**20).astype(np.float32)
    total = graph.tensor([])
    graph.operator("SUM", [graph.input(terms.shape), graph.constant([0])], [total])
    graph.outputs(total)
    judge = Judge(Job(graph.build(), {}, [[terms]]))
    for order in terms, terms[::-1], terms[np.argsort(np.abs(terms))]:
        assert judge.check("it", [[np.cumsum(order)[-1, ...]]])
    with pytest.raises(Disagreement):
        judge.check("it", [[np.array(terms.sum() * 1.1, np.float32)]])


def test_a_bfloat16_result_may_be_one_step_off():
    x = Input(np.float32([1]), "bfloat16")
    judge = Judge(Job(single_operator("TANH", [x], [Output([1], "bfloat16")]), {}, [[x.values]]))
    assert judge.check("it", [[np.float32([194 / 256])]])  # tanh(1) is 194.97 steps
    with pytest.raises(Disagreement):
        judge.check("it", [[np.float32([180 / 256])]])


def test_a_layer_norm_on_equal_sums_is_at_the_mercy_of_rounding():
    def judged(is_flat):
        inputs = float_inputs(np.random.default_rng(0), [1, 24], 1, 23, normalizes=True)
        for weights in inputs[1:5] if is_flat else ():
            weights.values = np.full((23, 24), -22.7, np.float32)
        model = single_operator("LSTM", inputs, [Output([1, 23])], "LSTMOptions")
        judge = Judge(Job(model, {}, [feed(inputs)]))
        return judge.check("it", [[judge.expected[0][0] + np.float32(1e-3)]])

    assert judged(is_flat=True)
    with pytest.raises(Disagreement):
        judged(is_flat=False)


class Rewritten(Exception):
    pass


@pytest.mark.parametrize(
    ("type", "own"),
    [
        ("float32", {"fuse_attention", "absorb_epilogues"}),
        ("int8", {"tabulate_chains"}),
        ("int16", set()),
    ],
)
def test_the_networks_are_rewritten_by_each_pass(monkeypatch, type, own):
    waiting = own | {"inline_composites", "fold_constants", "update_lists_in_place"}
    waiting |= {"hoist_invariants", "fold_views_into_products", "absorb_padding", "join_chains"}
    waiting |= {"share_memory"}

    def watched(rewrite):
        def watch(graph, context):
            before = graph_text(graph), graph.nodes  # the text does not show a loop's new body
            rewrite(graph, context)
            if (graph_text(graph), graph.nodes) != before:
                waiting.discard(rewrite.__name__)
            if rewrite.__name__ == "share_memory" and graph.subgraph == 0:
                raise Rewritten  # before its routines are compiled

        return watch

    find = passes._import
    monkeypatch.setattr(passes, "_import", lambda name: watched(find(name)))
    for seed in range(100):
        with pytest.raises(Rewritten):
            circlet.Interpreter(random_network(seed, type))
        if not waiting:
            break
    assert not waiting
