import numpy as np
import pytest

from movement_checks import (
    ALL_TYPES,
    PEER_TYPES,
    check,
    operand,
    ramp,
    random_shape,
    random_tensor,
    refuses,
    trials,
)


@pytest.mark.parametrize(("types", "peer"), [(PEER_TYPES, "litert"), (ALL_TYPES, None)])
def test_hits_and_misses(types, peer):
    for rng, dtype in trials(types):
        keys = rng.permutation(12)[: rng.integers(1, 9)] - 6
        keys = np.sort(keys) if peer else keys  # LiteRT needs them in order
        table = random_tensor(rng, [len(keys), *random_shape(rng, 0, 2)], dtype)
        wanted = rng.integers(-8, 8, 10, dtype=np.int32)
        expected = np.full((10, *table.shape[1:]), b"" if dtype == "object" else 0, dtype)
        for key, row in zip(keys, table, strict=True):
            expected[wanted == key] = row
        hits = np.isin(wanted, keys).astype(np.uint8)
        check("HASHTABLE_LOOKUP", [wanted, operand(rng, keys), table], [expected, hits], like=peer)


def test_an_empty_table_misses():
    inputs = [np.int32([1]), np.int32([]), ramp(0, 2)]
    check("HASHTABLE_LOOKUP", inputs, [np.float32([[0, 0]]), np.uint8([0])])


def test_refuses_keys_without_rows():
    message, inputs = "has shape [3], expected a row for each of 2 keys", [[1], [1, 2], ramp(3)]
    refuses(message, "HASHTABLE_LOOKUP", inputs, outputs=["float32", "uint8"])
