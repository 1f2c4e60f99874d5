import numpy as np
import pytest

from comparison import assert_like_litert
from elementwise_cases import SPECIAL, assert_is, assert_refused, elementwise


def bucketize(x, boundaries):
    return elementwise(
        "BUCKETIZE", [x], {"type": "int32"}, "BucketizeOptions", boundaries=boundaries
    )


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
def test_like_litert(dtype):
    x = np.arange(-6, 6, 0.5).astype(dtype).reshape(4, 6)
    assert_like_litert(*bucketize(x, [-4, -0.5, 2, 2, 3.25]))


def test_no_boundaries_make_one_bucket():
    assert_is(bucketize(np.float32([-1, 1]), []), np.int32([0, 0]))


def test_boundaries_must_be_sorted():
    assert_refused(bucketize(SPECIAL, [0, 2, 1.5]), "must be sorted, but 1.5 follows 2.0")
