import numpy as np
import pytest

import circlet
from comparison import Constant, Input, Output, assert_gives, assert_results, feed, single_operator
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

MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")


def random_box(rng, shape, shortest):
    begin = [int(rng.integers(length + 1 - shortest)) for length in shape]
    ends = [int(rng.integers(b + shortest, n + 1)) for b, n in zip(begin, shape, strict=True)]
    size = [
        -1 if end == n and rng.random() < 0.5 else end - start
        for start, end, n in zip(begin, ends, shape, strict=True)
    ]
    return begin, size, tuple(map(slice, begin, ends))


def test_slice_is_like_micro():
    for rng, dtype in trials(PEER_TYPES):
        values = random_tensor(rng, random_shape(rng, 1, 5), dtype)
        begin, size, index = random_box(rng, values.shape, shortest=1)
        check("SLICE", [values, begin, size], values[index], like="micro")


def test_slice_takes_every_type_run_time_bounds_and_empty_results():
    for rng, dtype in trials(ALL_TYPES):
        values = random_tensor(rng, random_shape(rng, 1), dtype)
        begin, size, index = random_box(rng, values.shape, shortest=int(rng.integers(2)))
        bounds = [operand(rng, bound, rng.choice(["int32", "int64"])) for bound in (begin, size)]
        check("SLICE", [values, *bounds], values[index])


def test_a_moving_window_is_checked_in_each_run():
    inputs = [Input(ramp(20)), Input(np.int32([0])), Constant([3])]
    net = circlet.Interpreter(single_operator("SLICE", inputs, [Output([3])]))
    for start in range(18):
        assert_results(net.run(ramp(20), [start]), [ramp(3) + start])
    with pytest.raises(circlet.ExecutionError, match=r"size \[3\] at \[18\] does not lie within"):
        net.run(ramp(20), [18])


@pytest.mark.parametrize(("begin", "size"), [([-1], [1]), ([2], [3]), ([5], [-1]), ([3], [-2])])
def test_slice_refuses_what_lies_outside(begin, size):
    message = f"the slice of size {size} at {begin} does not lie within [4]"
    refuses(message, "SLICE", [ramp(4), begin, size])


def random_index(rng, shape, is_plain):
    """A Python index. A plain one has an entry for each axis, and nothing else."""

    def bound():
        return None if rng.random() < 0.4 else int(rng.integers(-6, 7))

    index = [
        int(rng.integers(-length, length))
        if length and rng.random() < 0.25
        else slice(bound(), bound(), int(rng.choice([-2, -1, 1, 1, 1, 2, 3])))
        for length in shape
    ]
    if not is_plain:
        start, stop = sorted(rng.integers(len(index) + 1, size=2))
        index = [*index[:start], ..., *index[stop:]] if rng.random() < 0.6 else index[: start + 1]
        for _ in range(rng.integers(3)):
            index.insert(rng.integers(len(index) + 1), None)
    return tuple(index)


def encode(index):
    """The bounds and masks that TensorFlow makes of a Python index."""
    rows, masks = [], dict.fromkeys(MASKS, 0)
    for place, entry in enumerate(index):
        is_slice, is_number = isinstance(entry, slice), isinstance(entry, int)
        bits = (
            is_slice and entry.start is None,
            is_slice and entry.stop is None,
            entry is ...,
            entry is None,
            is_number,
        )
        for name, bit in zip(MASKS, bits, strict=True):
            masks[name] |= bit << place
        if is_slice:
            rows.append((entry.start or 0, entry.stop or 0, entry.step))
        else:
            rows.append((entry, entry + 1, 1) if is_number else (0, 0, 1))
    return np.transpose(rows).tolist(), masks


@pytest.mark.parametrize("peer", ["micro", "litert"])
def test_strided_slice_is_like_the_peers(peer):
    for rng, dtype in trials(PEER_TYPES, each=15):
        values = random_tensor(rng, random_shape(rng, 1, 3), dtype)
        index = random_index(rng, values.shape, is_plain=peer == "micro")
        bounds, masks = encode(index)
        expected = values[index]
        # LiteRT lets an ellipsis take an axis even when none is left for it.
        named = sum(isinstance(entry, int | slice) for entry in index)
        like = peer if expected.size and not (... in index and named == values.ndim) else None
        check(
            "STRIDED_SLICE", [values, *bounds], expected, "StridedSliceOptions", like=like, **masks
        )


def test_strided_slice_takes_every_type_and_run_time_bounds():
    for rng, dtype in trials(ALL_TYPES, each=8):
        values = random_tensor(rng, random_shape(rng, 1, 4, rng.integers(2)), dtype)
        index = random_index(rng, values.shape, is_plain=False)
        bounds, masks = encode(index)
        inputs = [values, *(operand(rng, bound) for bound in bounds)]
        check("STRIDED_SLICE", inputs, values[index], "StridedSliceOptions", **masks)


@pytest.mark.parametrize(
    ("begin", "length", "stride", "expected"),
    [(1, 3, 1, [1, 2, 3]), (-4, 4, 2, [2, 4]), (4, -3, -1, [4, 3, 2]), (0, 6, 5, [0, 5])],
)
def test_with_offset_the_end_counts_from_the_start(begin, length, stride, expected):
    inputs = [ramp(6), [begin], [length], [stride]]
    check(
        "STRIDED_SLICE",
        inputs,
        np.float32(expected),
        "StridedSliceOptions",
        offset=True,
        like="litert",
    )


def test_an_offset_backwards_reaches_the_first_value():
    inputs = [ramp(6), [2], [-3], [-1]]
    check("STRIDED_SLICE", inputs, np.float32([2, 1, 0]), "StridedSliceOptions", offset=True)


def test_a_run_time_end_sizes_the_output():
    inputs = [
        Input(ramp(2, 2, 4)),
        Constant([0] * 3),
        Input(np.int32([2, 2, 3])),
        Constant([1] * 3),
    ]
    model = single_operator("STRIDED_SLICE", inputs, [Output([2, 2, 1], signature=[2, 2, -1])])
    assert_gives(model, feed(inputs), [ramp(2, 2, 4)[..., :3]])


@pytest.mark.parametrize(
    ("bounds", "masks", "message"),
    [
        ([[0], [1], [0]], {}, "stride 0 is 0"),
        ([[4], [5], [1]], {"shrink_axis_mask": 1}, "index 4 is outside a length of 4"),
        ([[0, 0], [1, 1], [1, 1]], {}, "it slices 2 axes, but the shape is [4]"),
        ([[0, 0], [1, 1], [1, 1]], {"ellipsis_mask": 3}, "the entries [0, 1] are all ellipses"),
        ([[0], [1, 1], [1]], {}, "has shape [2], expected [1]"),
    ],
)
def test_strided_slice_refusals(bounds, masks, message):
    refuses(message, "STRIDED_SLICE", [ramp(4), *bounds], "StridedSliceOptions", **masks)
