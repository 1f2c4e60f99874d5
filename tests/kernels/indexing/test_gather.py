import numpy as np
import pytest

import circlet
from comparison import Constant, Input, Output, assert_gives, assert_results, single_operator
from movement_checks import (
    ALL_TYPES,
    check,
    operand,
    ramp,
    random_shape,
    random_tensor,
    refuses,
    trials,
)


def gather_problem(rng, dtype):
    values = random_tensor(rng, random_shape(rng, 1, 4), dtype)
    axis = int(rng.integers(values.ndim))
    batch = values.shape[: rng.integers(axis + 1)]
    indices = rng.integers(values.shape[axis], size=[*batch, *random_shape(rng, 0, 2)])
    picked = [
        values[(*at, ...)].take([indices[at]], axis - len(batch)).squeeze(axis - len(batch))
        for at in np.ndindex(batch)
    ]
    expected = np.stack(picked).reshape(batch + picked[0].shape)
    options = {"axis": axis - rng.integers(2) * values.ndim, "batch_dims": len(batch)}
    return values, indices, expected, options


@pytest.mark.parametrize(("types", "peer"), [(["float32", "int8"] * 3, "micro"), (ALL_TYPES, None)])
def test_gather(types, peer):
    for rng, dtype in trials(types):
        values, indices, expected, options = gather_problem(rng, dtype)
        check(
            "GATHER",
            [values, operand(rng, indices)],
            expected,
            "GatherOptions",
            like=peer,
            **options,
        )


@pytest.mark.parametrize("dtype", ["int16", "int64"])
def test_other_index_types_and_negative_batch_dims(dtype):
    inputs, expected = [ramp(2, 3), np.array([[2], [0]], dtype)], np.float32([[2], [3]])
    check("GATHER", inputs, expected, "GatherOptions", axis=1, batch_dims=-1, like="litert")


def test_gather_takes_rows_of_strings():
    table = np.array([[b"a", b"b"], [b"c", b"d"]], object)
    check("GATHER", [table, [1]], table[1:])


def test_threads_may_share_the_slices():
    rng = np.random.default_rng(0)
    values, indices = ramp(3, 7, 500), rng.integers(500, size=(3, 9001), dtype=np.int32)
    inputs = [Input(values), Constant(indices)]
    model = single_operator("GATHER", inputs, [Output()], "GatherOptions", axis=2, batch_dims=1)
    expected = np.take_along_axis(values, indices[:, None], 2)
    assert_results(circlet.Interpreter(model, threads=2).run(values), [expected])


@pytest.mark.parametrize("index", [-1, 3, 2**32])
def test_a_stored_index_is_refused_on_loading_and_another_on_running(index):
    message = rf"the index \[{index}\] is out of range for the axes \[3\]"
    indices, table = np.int64([0, index]), Input(ramp(3))
    with pytest.raises(circlet.ModelError, match=message):
        circlet.Interpreter(single_operator("GATHER", [table, Constant(indices)], [Output()]))
    net = circlet.Interpreter(single_operator("GATHER", [table, Input(indices)], [Output()]))
    with pytest.raises(circlet.ExecutionError, match=message):
        net.run(table.values, indices)
    assert_results(net.run(table.values, np.int64([2, 1])), [np.float32([2, 1])])


def test_gather_refusals():
    problem = "GATHER", [ramp(2, 3), [[0], [0], [0]]], "GatherOptions"
    refuses("batch_dims is 1, expected 0 to 0 batch axes", *problem, batch_dims=1)
    refuses("[2, 3] and [3, 1] differ in their 1 batch axes", *problem, axis=1, batch_dims=1)
    refuses("is float32, expected int16 or int32 or int64", "GATHER", [ramp(2), ramp(1)])
    refuses("the index [0] is out of range for the axes [0]", "GATHER", [ramp(0), np.int32([0])])


@pytest.mark.parametrize(("types", "peer"), [(["float32", "int8"] * 3, "micro"), (ALL_TYPES, None)])
def test_gather_nd(types, peer):
    for rng, dtype in trials(types):
        values = random_tensor(rng, random_shape(rng, 1, 4), dtype)
        depth, outer = rng.integers(1, values.ndim + 1), random_shape(rng, 0, 2, 1 if peer else 0)
        indices = rng.integers(values.shape[:depth], size=[*outer, depth], dtype=np.int32)
        expected = values[(*np.moveaxis(indices, -1, 0), ...)]
        check(
            "GATHER_ND",
            [values, operand(rng, indices) if indices.size else indices],
            expected,
            like=peer,
        )


def test_depth_zero_picks_everything_for_each_row():
    check("GATHER_ND", [ramp(2, 3), np.zeros((2, 0), np.int32)], np.stack([ramp(2, 3)] * 2))


def test_gather_nd_takes_strings():
    table = np.array([b"a", "é".encode(), b"ccc"], object)
    check("GATHER_ND", [table, [[1], [0]]], table[[1, 0]])


def test_an_empty_source_gives_an_empty_result():
    check("GATHER_ND", [ramp(2, 0, 5), np.int32([[0]])], ramp(1, 0, 5))
    check("GATHER_ND", [ramp(0, 3), np.zeros((0, 1), np.int32)], ramp(0, 3))


def test_gather_nd_leaves_the_model_as_it_was():
    model = single_operator("GATHER_ND", [Input(ramp(2, 3)), Constant([[1]])], [Output([7])])
    content = bytearray(model)
    assert_gives(content, [ramp(2, 3)], [ramp(2, 3)[1:]])
    assert content == model


@pytest.mark.parametrize("index", [[0, 3], [1, -1], [2, 0]])
@pytest.mark.parametrize("kind", [Input, Constant])
@pytest.mark.parametrize("values", [ramp(2, 3), ramp(2, 3, 0), np.full((2, 3), b"a", object)])
def test_every_component_is_checked_even_for_empty_slices(index, kind, values):
    message = f"the index {index} is out of range for the axes [2, 3]"
    refuses(message, "GATHER_ND", [values, kind(np.int32([[0, 0], index]))], outputs=[values.dtype])


def test_gather_nd_refusals():
    refuses("indices have 2 components for rank 1", "GATHER_ND", [ramp(2), [0, 0]])
    refuses("is a scalar, expected rows of index components", "GATHER_ND", [ramp(2), 0])
