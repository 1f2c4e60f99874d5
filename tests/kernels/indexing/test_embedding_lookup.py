import numpy as np
import pytest

from comparison import Constant, Input, Output, assert_like_litert, single_operator
from movement_checks import check, operand, ramp, random_shape, random_tensor, refuses, trials

NAME = "EMBEDDING_LOOKUP"
IDS = np.int32([4, 0, 4, 2])
RANGES = {
    "int8": (-128, 128),
    "int4": (-8, 8),
    "int2": (-2, 2),
    "uint8": (0, 256),
    "uint4": (0, 16),
}


def test_plain_rows_are_like_micro():
    for rng, dtype in trials(["float32", "int8"]):
        table = random_tensor(rng, [5, *random_shape(rng, 1, 3)], dtype)
        check(NAME, [operand(rng, IDS), table], table[IDS], like="micro")


@pytest.mark.parametrize("kind", ["int8", "int4", "int2"])
@pytest.mark.parametrize("scale_count", [1, 5])
@pytest.mark.parametrize("output", ["float32", "float16"])
def test_hybrid_rows_are_like_litert(kind, scale_count, output):
    rng = np.random.default_rng(0)
    table, scales = rng.integers(*RANGES[kind], (5, 3, 4)), rng.random(scale_count, np.float32)
    expected = (np.float32(table) * scales[:, None, None])[IDS].astype(output)
    check(NAME, [IDS, Constant(table, kind, scale=scales)], expected, like="litert")


def test_uint8_without_a_zero_point_holds_signed_values():
    table = Constant(np.uint8([[255, 1]]), scale=0.5)
    check(NAME, [np.int32([0]), table], np.float32([[-0.5, 0.5]]), like="litert")


@pytest.mark.parametrize("kind", ["int8", "uint8", "uint4"])
@pytest.mark.parametrize("axis", [0, 1])
def test_zero_points_odd_rows_and_either_axis(kind, axis):
    rng = np.random.default_rng(0)
    table, scales, zero_points = rng.integers(*RANGES[kind], (5, 5)), rng.random(5), np.arange(5)
    real = (table - np.expand_dims(zero_points, 1 - axis)) * np.expand_dims(scales, 1 - axis)
    stored = Constant(table, kind, scale=scales, zero_point=zero_points, axis=axis)
    check(NAME, [IDS, stored], np.float32(real[IDS]))


@pytest.mark.parametrize(("kind", "peer"), [("int4", "litert"), ("int2", "litert"), ("int8", None)])
def test_blockwise_rows(kind, peer):
    rng = np.random.default_rng(0)
    table, scales = rng.integers(*RANGES[kind], (5, 96)), rng.random((5, 3)).astype(np.float16)
    expected = np.float32(table * scales.repeat(32, 1))[IDS]
    check(NAME, [IDS, Constant(table, kind, block_size=32, scale=scales)], expected, like=peer)


@pytest.mark.parametrize("table", [ramp(4, 2), Constant(np.ones((4, 2), np.int8), scale=1.0)])
def test_an_unknown_id_is_refused(table):
    refuses("the index [4] is out of range for the axes [4]", NAME, [IDS, table])


def test_refusals():
    refuses("has shape [5], expected rank 2 or more", NAME, [IDS, ramp(5)])
    refuses("is int8 but has no scale", NAME, [IDS, np.ones((5, 2), np.int8)])
    refuses("is int8, expected float32 or float16", NAME, [IDS, ramp(5, 2)], outputs=["int8"])


@pytest.mark.parametrize("combiner", ["SUM", "MEAN", "SQRTN"])
def test_sparse_lookup_is_like_litert(combiner):
    for rng, dtype in trials(["float32"], each=8):
        shape, table = random_shape(rng, 1, 3), random_tensor(rng, random_shape(rng, 2, 3), dtype)
        indices = np.unique(rng.integers(shape, size=(7, len(shape)), dtype=np.int32), axis=0)
        ids = rng.integers(len(table), size=len(indices), dtype=np.int32)
        values = [ids, indices, np.int32(shape), rng.random(len(ids), np.float32), table]
        problem = "EMBEDDING_LOOKUP_SPARSE", map(Input, values), [Output()]
        model = single_operator(*problem, "EmbeddingLookupSparseOptions", combiner=combiner)
        assert_like_litert(model, values)


def test_sparse_lookup_needs_no_order():
    inputs = [
        np.int32([0, 1, 2]),
        [[1, 0], [0, 0], [1, 1]],
        [3, 2],
        np.float32([1, 2, 3]),
        ramp(3, 1),
    ]
    problem = "EMBEDDING_LOOKUP_SPARSE", inputs, np.float32([[1], [1.5], [0]])
    check(*problem, "EmbeddingLookupSparseOptions", combiner="MEAN")


@pytest.mark.parametrize(("row", "bucket", "index"), [(3, 0, 3), (0, 4, 4), (-1, 0, -1)])
def test_sparse_lookup_checks_ids_and_places(row, bucket, index):
    inputs = [np.int32([row]), [[bucket, 0]], [2, 2], ramp(1), ramp(3, 1)]
    refuses(f"the index [{index}] is out of range", "EMBEDDING_LOOKUP_SPARSE", inputs)
