"""Plans for different shapes share packed weights. Each must get those that suit it."""

import numpy as np
import pytest

import circlet
from comparison import (
    Constant,
    Input,
    Output,
    assert_results,
    random_quantization,
    random_values,
    single_operator,
)

# Between them they change the tile, the sliding span, the joined pixels and the groups.
IMAGES = [(1, 9, 16), (1, 1, 1), (2, 7, 1), (1, 0, 3), (1, 1, 7), (1, 9, 16)]
STRIDES = {"stride_w": 1, "stride_h": 1}
LAYERS = [
    ("CONV_2D", "Conv2DOptions", STRIDES, [4, 3, 3, 4], [4, 8]),
    ("CONV_2D", "Conv2DOptions", STRIDES, [4, 3, 1, 1], [1, 2, 4]),
    ("DEPTHWISE_CONV_2D", "DepthwiseConv2DOptions", STRIDES, [1, 3, 1, 4], [4, 2, 1]),
    ("FULLY_CONNECTED", "FullyConnectedOptions", {}, [40, 4], [4]),
]


@pytest.mark.parametrize(("name", "table", "options", "filters", "depths"), LAYERS)
@pytest.mark.parametrize(
    ("dtype", "weight_dtype"), [("float32", "float32"), ("float32", "int8"), ("uint8", "uint8")]
)
def test_like_a_fresh_interpreter(name, table, options, filters, depths, dtype, weight_dtype):
    rng = np.random.default_rng(0)
    stored = {"float32": {}, "int8": {"scale": 0.01}, "uint8": {"scale": 0.01, "zero_point": 120}}
    weights = Constant(random_values(rng, filters, weight_dtype), **stored[weight_dtype])
    details = random_quantization(rng, dtype)
    source = Input(np.zeros([1, 1, 1, depths[0]], dtype), signature=[-1] * 4, **details)
    output = Output(type=dtype, **details)
    model = single_operator(name, [source, weights], [output], table, **options)
    net = circlet.Interpreter(model)
    for number, image in enumerate(IMAGES):
        values = random_values(rng, [*image, depths[number % len(depths)]], dtype)
        assert_results(net.run(values), circlet.Interpreter(model).run(values))
