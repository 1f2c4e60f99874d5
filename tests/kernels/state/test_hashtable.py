import numpy as np
import pytest

import circlet
from comparison import assert_results
from graph_samples import apply, call_once, handle
from model_builder import ModelBuilder
from peer_checks import assert_like_optimized_litert


def table(graph, key_type="string", value_type="int64"):
    options = {"table_id": 5, "key_dtype": key_type, "value_dtype": value_type}
    return apply(graph, "HASHTABLE", [], [1], "resource", "HashtableOptions", **options)


def find(graph, source, keys, default=-1, type="int64"):
    return apply(graph, "HASHTABLE_FIND", [source, keys, graph.constant(default, type)], [], type)


def words(numbers):
    return np.vectorize(lambda number: f"wörd {number}".encode(), "O")(numbers)


@pytest.mark.parametrize("seed", range(6))
def test_is_like_litert(seed):
    rng = np.random.default_rng(seed)
    keys, values, sought = (rng.integers(0, 12, shape) for shape in (9, 9, (2, 5)))
    if seed % 2:
        keys, sought, types, default = words(keys), words(sought), ("string", "int64"), -1
    else:
        values, types, default = words(values), ("int64", "string"), b"unknown"
    graph = ModelBuilder()
    start = graph.subgraph()
    columns = [start.constant(keys), start.constant(values)]
    start.operator("HASHTABLE_IMPORT", [table(start, *types), *columns], [])
    call_once(graph, start)
    source = table(graph, *types)
    graph.outputs(
        find(graph, source, graph.input(sought.shape, types[0]), default, types[1]),
        apply(graph, "HASHTABLE_SIZE", [source], [1], "int64"),
    )
    assert_like_optimized_litert(graph.build(), [sought])


def test_the_first_import_lasts_until_reset_and_is_saved():
    graph = ModelBuilder()
    source, keys = table(graph), graph.input([2], "string")
    graph.operator("HASHTABLE_IMPORT", [source, keys, graph.constant([1, 2], "int64")], [])
    graph.outputs(find(graph, source, keys))
    net, fresh = circlet.Interpreter(graph.build()), circlet.Interpreter(graph.build())
    assert_results(net.run(["a", "a\0"]), [np.int64([1, 2])])
    fresh.restore_state(net.save_state())
    for each in (net, fresh):
        assert_results(each.run(["a\0", "b"]), [np.int64([2, -1])])
    net.reset()
    assert_results(net.run(["a\0", "b"]), [np.int64([1, 2])])


def test_a_search_needs_an_import_first():
    graph = ModelBuilder()
    graph.outputs(find(graph, table(graph), graph.input([1], "string")))
    with pytest.raises(circlet.ExecutionError, match="table 5 is searched before anything was"):
        circlet.Interpreter(graph.build()).run(["a"])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (handle, "is no hash table's handle"),
        (lambda graph: table(graph, "int64"), "is string, expected int64"),
        (lambda graph: table(graph, "float32"), "it maps float32 to int64, expected keys of"),
        (
            lambda graph: max(table(graph), table(graph, "int64")),
            "it maps int64 to int64, but elsewhere table 5 maps string to int64",
        ),
    ],
)
def test_wrong_tables_are_refused(source, message):
    graph = ModelBuilder()
    graph.outputs(find(graph, source(graph), graph.input([1], "string")))
    with pytest.raises(circlet.ModelError, match=message):
        circlet.Interpreter(graph.build())


def test_a_handle_among_the_outputs_is_the_tables_name():
    graph = ModelBuilder()
    graph.outputs(table(graph))
    assert circlet.Interpreter(graph.build()).run()[0].tolist() == [b"table 5"]
