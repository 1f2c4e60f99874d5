"""SET_ITEM stands for the converter's update of a list only where it does just the same."""

import numpy as np
import pytest

import circlet
from comparison import assert_results
from graph_samples import add, apply, loop, set_item
from model_builder import ModelBuilder
from peers import run_litert
from tapes import is_native

ITEMS = np.arange(6, dtype=np.float32).reshape(3, 2)
ITEM = np.full((1, 2), 9, np.float32)


def add_loop(graph, start, operands, condition, body):
    outputs = [graph.tensor([], "int32"), graph.tensor([3, 2], signature=[-1, 2]), graph.tensor([])]
    start = graph.input([], "int32") if start is None else graph.constant(start)
    loop(graph, [start, *operands], outputs, condition, body)
    return outputs[1]


def list_model(starts=(0,), step=1, test=("LESS", 2), offset=0, shapes=([3, 2], [1, 2]), **changes):
    """Sets item `counter + offset` in each turn, while `test` holds for the counter.

    `test` is a comparison and its bound. Then may come LOGICAL_AND, with true, or LOGICAL_OR, with
    `counter == -1`. There is a loop for each start, all with one body. A start of None is an
    input.
    """
    graph = ModelBuilder()
    condition, body = graph.subgraph(), graph.subgraph()
    (tested, *_), (counter, items, item) = (
        [each.input([], "int32"), *map(each.input, shapes)] for each in (condition, body)
    )
    name, bound, *joint = test
    verdict = apply(condition, name, [tested, condition.constant(bound)], [], "bool")
    if joint:
        is_last = apply(condition, "EQUAL", [tested, condition.constant(-1)], [], "bool")
        other = condition.constant(True) if joint == ["LOGICAL_AND"] else is_last
        verdict = apply(condition, *joint, [verdict, other], [], "bool")
    condition.outputs(verdict)
    index = add(body, counter, body.constant(offset), [], "int32") if offset else counter
    updated = set_item(body, items, index, item, **changes)
    body.outputs(add(body, counter, body.constant(step), [], "int32"), updated, item)
    operands = list(map(graph.input, shapes))
    graph.outputs(*(add_loop(graph, start, operands, condition, body) for start in starts))
    return graph.build()


def outcomes(model, *inputs):
    """Of a plain run and of an observed one: the results, or None for a refusal."""
    for is_observed in False, True:
        try:
            net = circlet.Interpreter(model)
            if is_observed:
                net.attach(circlet.Observer())
            yield net.run(*inputs)
        except circlet.CircletError:
            yield None


def assert_both_like_litert(model, *inputs):
    [expected] = run_litert(model, [list(inputs)], "BUILTIN_REF")
    for results in outcomes(model, *inputs):
        assert_results(results, expected)


@pytest.mark.parametrize(
    "counting",
    [
        {},
        {"offset": 1},
        {"step": 2, "test": ("LESS", 3)},
        {"starts": [2], "step": -1, "test": ("GREATER_EQUAL", 0)},
        {"starts": [2], "step": -1, "test": ("GREATER", 0, "LOGICAL_AND")},
        {"starts": [1], "step": -1, "test": ("GREATER", -1)},
    ],
    ids=str,
)
def test_an_update_at_a_counter_becomes_one_native_operator(counting):
    net = circlet.Interpreter(model := list_model(**counting))
    assert "SET_ITEM" in net.optimized_graph() and "SLICE" not in net.optimized_graph()
    assert is_native(net)
    assert_both_like_litert(model, ITEMS, ITEM)


def test_an_item_of_two_rows_makes_the_list_longer():
    assert_both_like_litert(list_model(shapes=([3, 2], [2, 2])), ITEMS, np.tile(ITEM, (2, 1)))


@pytest.mark.parametrize(
    ("counting", "start"),
    [
        ({"starts": [-1], "test": ("LESS", 0)}, []),
        ({"starts": [None], "test": ("LESS", 0)}, [np.int32(-1)]),
        ({"offset": -1, "test": ("LESS", 1)}, []),
        ({"step": -1, "test": ("GREATER_EQUAL", -1)}, []),
        ({"step": -1, "test": ("GREATER", -2)}, []),
        ({"step": -1, "test": ("GREATER_EQUAL", 0, "LOGICAL_OR")}, []),
        ({"starts": [0, -1], "test": ("LESS", 1)}, []),
    ],
    ids=str,
)
def test_the_index_minus_one_gives_the_list_twice(counting, start):
    model = list_model(**counting)
    assert circlet.Interpreter(model).run(ITEMS, ITEM, *start)[-1].shape == (7, 2)
    assert_both_like_litert(model, ITEMS, ITEM, *start)


def test_an_index_past_the_end_fails():
    with pytest.raises(circlet.ExecutionError, match="the index 3 is outside a list of 3"):
        circlet.Interpreter(list_model(test=("LESS", 4))).run(ITEMS, ITEM)


def test_so_it_does_if_the_items_are_empty():
    for turns, expected in (3, [(3, 0)]), (4, None):
        model = list_model(test=("LESS", turns), shapes=([3, 0], [1, 0]))
        for results in outcomes(model, ITEMS[:, :0], ITEM[:, :0]):
            assert (results and [each.shape for each in results]) == expected


@pytest.mark.parametrize(
    "changes",
    [
        {"size shape": np.int32([2])},
        {"begin shape": np.int32([1, 1])},
        {"size first type": "int64"},
        {"begin whole type": "float32"},
        {"size rest": np.int64([-1])},
        {"begin rest": np.int32(0)},
        {"zeros": np.int8([0, 0])},
        {"all": np.int32([[-1, -1]])},
        {"one": np.int32([1, 1])},
        {"one": np.int64(1)},
    ],
    ids=str,
)
def test_an_ill_formed_operator_is_not_hidden(changes):
    assert list(outcomes(list_model(**changes), ITEMS, ITEM)) == [None, None]


def test_nor_are_bounds_for_another_rank():
    model = list_model(shapes=([3, 2, 1], [1, 2, 1]))
    assert list(outcomes(model, ITEMS[..., None], ITEM[..., None])) == [None, None]
