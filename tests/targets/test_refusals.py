"""A form that a target gets wrong is refused under that target, and runs under the default."""

import numpy as np
import pytest

import circlet
from circlet.targets import find_target
from comparison import Constant, Input, Output, single_operator
from locations import DIGITS, run_python
from recurrent_models import state

VALID = {"stride_h": 1, "stride_w": 1, "padding": "VALID"}


def source(type, *shape, **details):
    return Input(np.ones(shape, type), scale=1.0, **details)


def ones(type, *shape, scale=1.0):
    return Constant(np.ones(shape, "int8" if type == "int4" else type), type, scale=scale)


def model(name, table, operands, **options):
    type = next(each.type for each in operands if isinstance(each, Input))
    return single_operator(name, operands, [Output((), type, scale=1.0)], table, **options)


def transposed(type, batch, taps, size, padding, depth=1):
    shape = Constant(np.int32([batch, size, size, 1]))
    operands = [shape, ones("int8", 1, taps, taps, depth), source(type, batch, 2, 2, depth)]
    options = {"stride_h": 2, "stride_w": 2, "padding": padding}
    return model("TRANSPOSE_CONV", "TransposeConvOptions", operands, **options)


def dense(type, bias=None, scale=1.0):
    operands = [source(type, 1, 3), ones("int8", 2, 3, scale=scale), bias]
    return model("FULLY_CONNECTED", "FullyConnectedOptions", operands)


def pool(batch, **details):
    options = {"filter_height": 1, "filter_width": 1, **VALID}
    return model(
        "MAX_POOL_2D", "Pool2DOptions", [source("int8", batch, 1, 1, 1, **details)], **options
    )


GROUPED = [source("int16", 1, 1, 1, 4), ones("int8", 2, 1, 1, 2)]
ODD = [source("int8", 1, 1, 1, 3), ones("int4", 1, 1, 1, 6)]
FILTERS = [source("int8", 1, 1), ones("int8", 1, 1), ones("int8", 1, 2), None]
MEMORY = state([1, 2], "int8", scale=1.0, zero_point=9)
MEAN = [source("uint8", 1, 2, 2, 1), Constant(np.int32([1, 2]))]
FAULTS = [
    ("cmsis-nn", transposed("int8", 1, 4, 4, "SAME"), "top padding"),
    ("cmsis-nn", transposed("int8", 2, 1, 4, "VALID"), "below the stride"),
    ("cmsis-nn", model("CONV_2D", "Conv2DOptions", GROUPED, **VALID), "groups"),
    ("cmsis-nn", dense("int16", ones("int32", 2)), "int32 bias"),
    ("cmsis-nn", model("DEPTHWISE_CONV_2D", "DepthwiseConv2DOptions", ODD, **VALID), "int4"),
    ("cmsis-nn", model("SVDF", "SVDFOptions", [*FILTERS, MEMORY], rank=1), "zero point"),
    ("luci", transposed("int16", 1, 2, 4, "VALID"), "int8 weights"),
    ("luci", model("MEAN", "ReducerOptions", MEAN), "keep_dims"),
    ("luci-micro", dense("int8", scale=[1.0, 2.0]), "first channel"),
    ("luci-micro", pool(2), "first image"),
]


@pytest.mark.parametrize(("target", "content", "reason"), FAULTS, ids=[row[2] for row in FAULTS])
def test_a_fault_is_refused_with_its_reason(target, content, reason):
    with pytest.raises(circlet.UnsupportedError, match=f"operator 0 .* on {target}.*{reason}"):
        circlet.Interpreter(content, target=target)
    circlet.Interpreter(content)


def test_a_neighbouring_form_runs():
    net = circlet.Interpreter(transposed("int8", 1, 4, 4, "SAME", depth=17), target="cmsis-nn")
    assert net.run(np.ones([1, 2, 2, 17], np.int8))[0].max() == 4 * 17


def test_a_fault_that_comes_with_a_new_shape():
    net = circlet.Interpreter(pool(1), target="luci-micro")
    with pytest.raises(circlet.UnsupportedError, match="first image"):
        net.run(np.ones([2, 1, 1, 1], np.int8))
    assert net.run_many(np.ones([2, 1, 1, 1, 1], np.int8))[0].ravel().tolist() == [1, 1]


def test_an_operator_that_the_caller_supplies_is_no_fault():
    own = {"MAX_POOL_2D": lambda op, x: x}
    circlet.Interpreter(pool(2), target="luci-micro", custom_operators=own)


def test_a_default_run_needs_no_table_since_that_has_no_faults():
    script = f"import sys, circlet; circlet.Interpreter({str(DIGITS / 'digits.tflite')!r})"
    loaded = run_python("-c", f"{script}; print(*sys.modules)").stdout.split()
    assert [name for name in loaded if "targets." in name] == ["circlet.targets.arithmetic"]
    target = find_target("tflite-micro")
    tables = *target.builtins.values(), *target.customs.values(), target.common
    assert not any(rule.is_fault for rules in tables for rule in rules)
