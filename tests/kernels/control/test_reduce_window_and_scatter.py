"""REDUCE_WINDOW, STABLEHLO_REDUCE_WINDOW and STABLEHLO_SCATTER."""

import numpy as np
import pytest

import circlet
from comparison import Constant, Input, Output, assert_gives, feed, random_values, single_operator
from graph_samples import apply, floats
from model_builder import ModelBuilder
from peer_checks import assert_like_optimized_litert

SEEDS = range(40)
TYPES = ["float32", "float64", "int8", "uint8", "int16", "int32", "int64"]
FUNCTIONS = ["STABLEHLO_ADD", "STABLEHLO_MULTIPLY", "STABLEHLO_MAXIMUM", "STABLEHLO_MINIMUM"]


def with_region(name, table, field, function, inputs, /, **options):
    """`function` names the region's operator; None gives its second input."""
    graph, dtype = ModelBuilder(), inputs[0].dtype
    region = graph.subgraph()
    pair = [region.input([], dtype), region.input([], dtype)]
    region.outputs(pair[1] if function is None else apply(region, function, pair, [], dtype))
    sources = [graph.input(value.shape, value.dtype) for value in inputs]
    graph.outputs(apply(graph, name, sources, [], dtype, table, **{field: region}, **options))
    return graph.build()


def window_model(function, inputs, **options):
    names = "STABLEHLO_REDUCE_WINDOW", "StablehloReduceWindowOptions", "body_subgraph_index"
    return with_region(*names, function, inputs, **options)


def scatter_model(function, inputs, **options):
    names = "STABLEHLO_SCATTER", "StablehloScatterOptions", "update_computation_subgraph_index"
    return with_region(*names, function, inputs, **options)


@pytest.mark.parametrize("seed", SEEDS)
def test_stablehlo_reduce_window_is_like_litert(seed):
    rng = np.random.default_rng(seed)
    rank, dtype = rng.integers(1, 4), rng.choice([*TYPES, "bool"])
    function = rng.choice(["LOGICAL_AND", "LOGICAL_OR"] if dtype == "bool" else FUNCTIONS)
    inputs = [random_values(rng, rng.integers(5, 8, rank), dtype), random_values(rng, [], dtype)]
    names = "window_dimensions", "window_strides", "base_dilations", "window_dilations"
    options = {name: rng.integers(1, 3, rank) for name in names}
    model = window_model(function, inputs, padding=rng.integers(-1, 3, 2 * rank), **options)
    assert_like_optimized_litert(model, inputs)


@pytest.mark.parametrize("seed", SEEDS)
def test_reduce_window_is_like_litert(seed):
    rng = np.random.default_rng(seed)
    rank, dtype = rng.integers(1, 4), rng.choice([*TYPES, "bool"])
    functions = ["ALL", "ANY"] if dtype == "bool" else ["ADD", "MUL", "MINIMUM", "MAXIMUM", "ANY"]
    inputs = [
        Input(random_values(rng, rng.integers(5, 8, rank), dtype)),
        Input(random_values(rng, [], dtype)),
        *(Constant(rng.integers(1, most, rank)) for most in (4, 4, 3)),
    ]
    model = single_operator(
        *("REDUCE_WINDOW", inputs, [Output([], dtype)], "ReduceWindowOptions"),
        reduce_function=rng.choice(functions),
    )
    assert_like_optimized_litert(model, feed(inputs))


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        ([1, 2, 3], {"window_dimensions": [3], "padding": [2, 0]}, [1, 3, 6]),
        ([1, 2, 3], {"window_dimensions": [4]}, []),
        ([1, 2, 3], {"window_dimensions": [1], "padding": [-5, 4]}, [0, 0]),
        ([1, 2, 3], {"window_dimensions": [1], "padding": [4, -5]}, [0, 0]),
        ([1, 2, 3], {"window_dimensions": [1], "padding": [-9, 0]}, []),
        ([1, 2, 3], {"window_dimensions": [1], "window_strides": [2**62]}, [1]),
        ([], {"window_dimensions": [1], "base_dilations": [3], "padding": [1, 1]}, [0, 0]),
        (5, {}, 5),
    ],
)
def test_windows_at_the_edges(values, options, expected):
    inputs = [np.array(values, np.float32), np.float32(0)]
    assert_gives(window_model("ADD", inputs, **options), inputs, [np.array(expected, np.float32)])


def test_and_of_integers_is_bitwise():
    inputs = [np.int32([6, 3, 5]), np.int32(-1)]
    model = window_model("STABLEHLO_AND", inputs, window_dimensions=[2])
    assert_gives(model, inputs, [np.int32([2, 1])])


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        ("SUB", {"window_dimensions": [1]}, r"subgraph 1 computes \['SUB'\], expected one of ADD"),
        ("STABLEHLO_OR", {"window_dimensions": [1]}, "STABLEHLO_OR takes no floats"),
        ("ADD", {"window_dimensions": [0]}, r"window_dimensions is \[0\], expected 1 positive"),
        ("ADD", {"window_dimensions": [1], "padding": [1]}, r"padding is \[1\], expected 2"),
        ("ADD", {"window_dimensions": [1], "padding": [2**40, 0]}, "the padded input of shape"),
    ],
)
def test_bad_windows_are_refused(function, options, message):
    with pytest.raises(circlet.CircletError, match=message):
        circlet.Interpreter(window_model(function, [floats(1, 2), np.float32(0)], **options))


@pytest.mark.parametrize("seed", SEEDS)
def test_scatter_is_like_litert(seed):
    rng = np.random.default_rng(seed)
    rank, dtype = rng.integers(2, 5), rng.choice(TYPES)
    shape = rng.integers(2, 5, rank)
    inserted = np.sort(rng.permutation(rank)[: rng.integers(1, rank)])
    started = rng.permutation(rank)[: rng.integers(1, rank + 1)]
    batch = rng.integers(1, 4, rng.integers(1, 3)).tolist()
    vector_axis = rng.integers(len(batch) + 1)
    indices = rng.integers(-1, 4, np.insert(batch, vector_axis, len(started)))
    windows = rng.integers(1, np.delete(shape, inserted) + 1)
    window_axes = np.sort(rng.permutation(len(batch) + len(windows))[: len(windows)])
    update_shape = np.insert(batch, window_axes - np.arange(len(windows)), windows)
    inputs = [
        random_values(rng, shape, dtype),
        indices.astype(rng.choice(["int32", "int64"])),
        random_values(rng, update_shape, dtype),
    ]
    model = scatter_model(
        *(rng.choice([None, *FUNCTIONS]), inputs),
        update_window_dims=window_axes,
        inserted_window_dims=inserted,
        scatter_dims_to_operand_dims=started,
        index_vector_dim=vector_axis,
    )
    assert_like_optimized_litert(model, inputs)


POINTS = {"inserted_window_dims": [0], "scatter_dims_to_operand_dims": [0], "index_vector_dim": 1}


def test_scatter_of_plain_indices_drops_those_outside():
    inputs = [floats(0, 0, 0), np.int64([2, 2**63 - 1, -(2**63), 2, 0]), floats(1, 2, 4, 8, 16)]
    assert_gives(scatter_model("ADD", inputs, **POINTS), inputs, [floats(16, 0, 9)])
    assert_gives(scatter_model(None, inputs, **POINTS), inputs, [floats(16, 0, 8)])


def test_scatter_of_one_value_or_of_none():
    inputs = [floats(1, 2), np.int32([1]), np.float32(5)]
    model = scatter_model("ADD", inputs, **POINTS | {"index_vector_dim": 0})
    assert_gives(model, inputs, [floats(1, 7)])
    inputs = [floats(1, 2), np.int32([]), floats()]
    assert_gives(scatter_model("ADD", inputs, **POINTS), inputs, [floats(1, 2)])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inserted_window_dims": [1]}, r"inserted_window_dims is \[1\], expected distinct axes"),
        ({"inserted_window_dims": []}, r"update_window_dims is \[\], expected one for each"),
        ({"index_vector_dim": 2}, "index_vector_dim is 2, expected 0 to 1"),
        ({"index_vector_dim": 0}, "an index has 2 numbers"),
        ({}, r"has shape \[3\] outside its windows, expected \[2\]"),
    ],
)
def test_bad_scatters_are_refused(options, message):
    inputs = [floats(0, 0), np.int32([0, 1]), floats(1, 2, 3)]
    with pytest.raises(circlet.ModelError, match=message):
        circlet.Interpreter(scatter_model("ADD", inputs, **POINTS | options))
