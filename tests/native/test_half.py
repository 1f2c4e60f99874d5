import numpy as np

import circlet
from comparison import Constant, Input, Output, single_operator


def test_products_of_every_float16_round_as_in_numpy():
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    factors = [np.ones_like(values), np.random.default_rng(0).permutation(values)]
    pairs = np.stack([np.tile(values, 3), np.concatenate([*factors, factors[0] / 2])])
    model = single_operator("REDUCE_PROD", [Input(pairs), Constant([0])], [Output([], "float16")])
    [products] = circlet.Interpreter(model).run(pairs)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(products, pairs[0] * pairs[1], strict=True)
