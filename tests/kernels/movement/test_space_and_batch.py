import numpy as np
import pytest

from comparison import Input
from movement_checks import (
    NUMBER_TYPES,
    check,
    operand,
    ramp,
    random_shape,
    random_tensor,
    refuses,
    trials,
)


def check_both_ways(rng, dtype, spatial_rank, trailing_rank, like=None, **details):
    blocks = rng.integers(1, 4, spatial_rank)
    shape = random_shape(rng, *[1 + spatial_rank + trailing_rank] * 2)
    margins = rng.integers(0, 3, (spatial_rank, 2)) * rng.integers(2)
    lengths = shape[1 : 1 + spatial_rank]
    shape[1 : 1 + spatial_rank] = lengths + -(lengths + margins.sum(1)) % blocks
    space = random_tensor(rng, shape, dtype)
    everywhere = [[0, 0], *margins, *[[0, 0]] * trailing_rank]
    padded = np.pad(space, everywhere, constant_values=details.get("zero_point", 0))
    phases = [map(slice, place, [None] * spatial_rank, blocks) for place in np.ndindex(*blocks)]
    batches = np.concatenate([padded[:, *phase] for phase in phases])
    rest, options = (
        [operand(rng, blocks), operand(rng, margins)],
        {"like": like, "quantization": details},
    )
    check("SPACE_TO_BATCH_ND", [Input(space, **details), *rest], batches, **options)
    check("BATCH_TO_SPACE_ND", [Input(batches, **details), *rest], space, **options)


def test_are_like_litert_and_pad_with_the_zero_point():
    for rng, dtype in trials(["float32", "int8", "uint8"], each=6):
        details = {} if dtype == "float32" else {"scale": 0.5, "zero_point": 9}
        check_both_ways(rng, dtype, int(rng.integers(1, 3)), 1, like="litert", **details)


def test_take_every_type_and_rank():
    for rng, dtype in trials(NUMBER_TYPES):
        check_both_ways(rng, dtype, int(rng.integers(1, 4)), int(rng.integers(3)))


@pytest.mark.parametrize(
    ("name", "blocks", "margins", "message"),
    [
        ("SPACE_TO_BATCH_ND", [2], [[1, 1]], "axis 1 has length 5 once padded, no multiple of 2"),
        ("SPACE_TO_BATCH_ND", [0], [[0, 0]], "the block shape [0] has a length below 1"),
        ("SPACE_TO_BATCH_ND", [1] * 3, [[0, 0]] * 3, "has too many axes for [2, 3, 1]"),
        ("BATCH_TO_SPACE_ND", [3], [[0, 0]], "the batch is 2, no multiple of the 3 in [3]"),
        ("BATCH_TO_SPACE_ND", [2], [[4, 3]], "axis 1 has length 6, too short for [4, 3]"),
        ("BATCH_TO_SPACE_ND", [2], [[-1, 0]], "the margins [[-1, 0]] have a negative one"),
    ],
)
def test_refusals(name, blocks, margins, message):
    refuses(message, name, [ramp(2, 3, 1), blocks, margins])
