import numpy as np
import pytest

import circlet
from comparison import Constant, Input, Output, assert_results, single_operator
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


def test_pad_writes_the_zero_point_like_micro():
    for rng, dtype in trials(PEER_TYPES):
        values = random_tensor(rng, random_shape(rng, 1, 4), dtype)
        margins = rng.integers(0, 3, (values.ndim, 2)).tolist()
        details = {"scale": 0.5, "zero_point": -7} if dtype == "int8" else {}
        expected = np.pad(values, margins, constant_values=details.get("zero_point", 0))
        inputs = [Input(values, **details), margins]
        check("PAD", inputs, expected, quantization=details, like="micro")


def test_padv2_is_like_micro():
    for rng, dtype in trials(PEER_TYPES):
        values, value = (
            random_tensor(rng, shape, dtype) for shape in (random_shape(rng, 1, 4), [])
        )
        margins = rng.integers(0, 3, (values.ndim, 2)).tolist()
        expected = np.pad(values, margins, constant_values=value)
        check("PADV2", [values, margins, operand(rng, value, dtype)], expected, like="micro")


def test_padv2_takes_every_type_empty_inputs_and_run_time_margins():
    for rng, dtype in trials(ALL_TYPES):
        values = random_tensor(rng, random_shape(rng, 1, shortest=0), dtype)
        value, margins = random_tensor(rng, [1], dtype), rng.integers(0, 3, (values.ndim, 2))
        inputs = [values, operand(rng, margins, "int64"), operand(rng, value, dtype)]
        check("PADV2", inputs, np.pad(values, margins, constant_values=value))


def test_the_value_may_change_between_runs():
    image, margins = ramp(1, 9, 40, 8), [[0, 0], [1, 2], [3, 0], [0, 0]]
    inputs = [Input(image), Constant(margins), Input(ramp())]
    net = circlet.Interpreter(single_operator("PADV2", inputs, [Output()]))
    for value in np.float32([5, -np.inf]):
        assert_results(net.run(image, value), [np.pad(image, margins, constant_values=value)])


@pytest.mark.parametrize("mode", ["REFLECT", "SYMMETRIC"])
@pytest.mark.parametrize(("types", "peer"), [(["float32", "int8"] * 2, "micro"), (ALL_TYPES, None)])
def test_mirror_pad(mode, types, peer):
    for rng, dtype in trials(types):
        values = random_tensor(rng, random_shape(rng, 1, 4), dtype)
        margins = [rng.integers(n + (mode == "SYMMETRIC"), size=2).tolist() for n in values.shape]
        expected = np.pad(values, margins, mode.lower())
        check("MIRROR_PAD", [values, margins], expected, "MirrorPadOptions", mode=mode, like=peer)


def test_refusals():
    refuses("the margins [[1, -1]] have a negative one", "PAD", [ramp(3), [[1, -1]]])
    refuses("has shape [2], expected [1, 2]", "PAD", [ramp(3), [1, 1]])
    refuses("the limit array_bytes", "PAD", [ramp(3), [[2**31 - 1, 2**31 - 1]]])
    refuses("has shape [2], expected one value", "PADV2", [ramp(3), [[1, 1]], ramp(2)])
    message = "axis 0 is padded by [0, 3], but REFLECT has 2 values to mirror"
    refuses(message, "MIRROR_PAD", [ramp(3), [[0, 3]]], "MirrorPadOptions", mode="REFLECT")
