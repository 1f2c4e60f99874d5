import numpy as np
import pytest

from movement_checks import ALL_TYPES, check, ramp, random_shape, random_tensor, refuses, trials


@pytest.mark.parametrize(("types", "peer"), [(["float32", "int8"] * 2, "micro"), (ALL_TYPES, None)])
def test_both_ways(types, peer):
    for rng, dtype in trials(types):
        (batch, height, width, depth), block = random_shape(rng, 4, 4), int(rng.integers(1, 4))
        space = random_tensor(rng, [batch, height * block, width * block, depth], dtype)
        phases = [space[:, y::block, x::block] for y, x in np.ndindex(block, block)]
        deep, options = np.concatenate(phases, 3), {"block_size": block, "like": peer}
        check("SPACE_TO_DEPTH", [space], deep, "SpaceToDepthOptions", **options)
        check("DEPTH_TO_SPACE", [deep], space, "DepthToSpaceOptions", **options)


def test_an_empty_batch():
    check(
        "DEPTH_TO_SPACE",
        [ramp(0, 1, 1, 4)],
        ramp(0, 2, 2, 1),
        "DepthToSpaceOptions",
        block_size=2,
    )


@pytest.mark.parametrize(
    ("name", "table", "block", "message"),
    [
        ("DEPTH_TO_SPACE", "DepthToSpaceOptions", 2, "the depth 6 is no multiple of 2 x 2"),
        ("DEPTH_TO_SPACE", "DepthToSpaceOptions", 0, "block_size is 0, expected at least 1"),
        ("SPACE_TO_DEPTH", "SpaceToDepthOptions", 2, "2 x 2 do not fill an image of 2 x 3"),
    ],
)
def test_refusals(name, table, block, message):
    refuses(message, name, [ramp(1, 2, 3, 6)], table, block_size=block)
