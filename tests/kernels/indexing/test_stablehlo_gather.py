import numpy as np
import pytest

from comparison import Input, Output, assert_like_litert, feed, single_operator
from movement_checks import PEER_TYPES, check, ramp, random_shape, random_tensor, refuses, trials

NAME, OPTIONS = "STABLEHLO_GATHER", "StablehloGatherOptions"
ROWS = {
    "offset_dims": [1],
    "collapsed_slice_dims": [0],
    "start_index_map": [0],
    "index_vector_dim": 1,
    "slice_sizes": [1, 2],
}


def test_is_like_litert():
    for rng, dtype in trials(PEER_TYPES, each=10):
        values = random_tensor(rng, random_shape(rng, 1, 4), dtype)
        sizes = rng.integers(1, np.add(values.shape, 1))
        collapsed = [axis for axis, size in enumerate(sizes) if size == 1 and rng.random() < 0.7]
        mapped, batch = rng.permutation(values.ndim)[: rng.integers(1, 5)], random_shape(rng, 1, 2)
        axis, kept = rng.integers(len(batch) + 1), values.ndim - len(collapsed)
        starts = rng.integers(-2, 6, np.insert(batch, axis, len(mapped)))
        options = {
            "offset_dims": np.sort(rng.permutation(len(batch) + kept)[:kept]),
            "collapsed_slice_dims": collapsed,
            "start_index_map": mapped,
            "index_vector_dim": axis,
            "slice_sizes": sizes,
        }
        inputs, output = [Input(values), Input(starts)], Output([1] * (len(batch) + kept), dtype)
        assert_like_litert(
            single_operator(NAME, inputs, [output], OPTIONS, **options), feed(inputs)
        )


def test_an_index_vector_may_be_implied():
    expected = np.float32([[6, 7], [0, 1], [6, 7]])
    check(NAME, [ramp(3, 3), np.int32([2, -1, 9])], expected, OPTIONS, **ROWS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"slice_sizes": [1, 4]}, "slices of [1, 4] do not fit in [3, 3]"),
        ({"slice_sizes": [2, 2]}, "axis 0 is collapsed, but its slices are 2 long"),
        ({"index_vector_dim": 2}, "index_vector_dim is 2, expected 0 to 1"),
        ({"offset_dims": [2]}, "offset_dims is [2], expected 1 different axes below 2"),
        ({"start_index_map": [0, 1]}, "start_index_map is [0, 1], expected 1 different axes"),
        ({"collapsed_slice_dims": [0, 0]}, "collapsed_slice_dims is [0, 0], expected 2 different"),
    ],
)
def test_refusals(change, message):
    refuses(message, NAME, [ramp(3, 3), [0]], OPTIONS, **ROWS | change)
