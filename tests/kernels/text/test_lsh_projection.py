import numpy as np
import pytest

from comparison import Input, Output, assert_like_litert, single_operator
from movement_checks import ramp, random_shape, random_tensor, refuses, trials

NAME, OPTIONS = "LSH_PROJECTION", "LSHProjectionOptions"


def assert_projects_like_litert(inputs, kind):
    model = single_operator(NAME, map(Input, inputs), [Output([1], "int32")], OPTIONS, type=kind)
    assert_like_litert(model, inputs)


@pytest.mark.parametrize("width", [1, 3, 4, 12, 13, 28, 29, 60, 61, 124, 125, 300])
def test_every_key_length_hashes_like_litert(width):
    """With its seed a key is 4 bytes longer. The hash changes form after 7, 16, 32 and 64."""
    rng = np.random.default_rng(width)
    inputs = [random_tensor(rng, [8, 8], "float32"), random_tensor(rng, [3, width], "uint8")]
    assert_projects_like_litert(inputs, "DENSE")


@pytest.mark.parametrize("kind", ["SPARSE", "DENSE"])
def test_weights_and_types_are_like_litert(kind):
    for rng, dtype in trials(["float32", "int32", "int64", "object"], each=2):
        values = random_tensor(rng, random_shape(rng, 1, 3), dtype)
        seeds, weights = (random_tensor(rng, s, "float32") for s in ([3, 7], [len(values)]))
        assert_projects_like_litert([seeds, values, weights], kind)


@pytest.mark.parametrize(
    ("inputs", "kind", "message"),
    [
        ([ramp(1, 33), ramp(2)], "DENSE", "a hash has 33 bits, expected at most 32"),
        ([ramp(1, 2), ramp(0)], "DENSE", "of shape [0] has no rows"),
        ([ramp(1, 2), ramp(2), ramp(3)], "DENSE", "has shape [3], expected [2]"),
        ([ramp(1, 2), ramp(2)], "UNKNOWN", "the type is UNKNOWN, expected SPARSE or DENSE"),
    ],
)
def test_refusals(inputs, kind, message):
    refuses(message, NAME, inputs, OPTIONS, type=kind, outputs=["int32"])
