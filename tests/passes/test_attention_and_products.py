import numpy as np
import pytest

import circlet
from comparison import assert_results, random_values
from model_builder import ModelBuilder
from peers import run_litert
from sketches import operators_in


class Network:
    """Builds a model and, in numpy, what it must give. A value is a tensor's index."""

    def __init__(self, dtype="float32"):
        self.graph, self.dtype, self.rng = ModelBuilder(), dtype, np.random.default_rng(0)
        self.details = {"scale": 0.25, "zero_point": 3} if dtype == "int8" else {}
        self.inputs, self.values = [], {}

    def input(self, *shape, values=None):
        values = random_values(self.rng, shape, self.dtype) if values is None else values
        index = self.graph.input(values.shape, self.dtype, **self.details)
        self.inputs.append(values)
        self.values[index] = np.float64(values)
        return index

    def apply(self, name, function, operands, constants=(), table=None, **options):
        with np.errstate(invalid="ignore"):
            result = function(*map(self.values.get, operands))
        details = self.details and {**self.details, "scale": 40 if "MATMUL" in name else 0.25}
        index = self.graph.tensor(result.shape, self.dtype, **details)
        inputs = [*operands, *map(self.graph.constant, constants)]
        self.graph.operator(name, inputs, [index], table, **options)
        self.values[index] = result
        return index

    def transpose(self, x, *order):
        return self.apply("TRANSPOSE", lambda v: v.transpose(order), [x], [order])

    def reshape(self, x, *shape):
        return self.apply("RESHAPE", lambda v: v.reshape(shape), [x], [shape])

    def broadcast(self, x, *shape):
        return self.apply("BROADCAST_TO", lambda v: np.broadcast_to(v, shape), [x], [shape])

    def pick(self, x, place):
        rest = [0] * (self.values[x].ndim - 1)
        bounds = [place, *rest], [1, *self.values[x].shape[1:]]
        return self.apply("SLICE", lambda v: v[place : place + 1], [x], bounds)

    def scale(self, x, factor, name="MUL"):
        function = {"MUL": np.multiply, "DIV": np.divide}[name]
        return self.apply(name, lambda v: function(v, factor), [x], [np.float32(factor)])

    def add(self, x, y):
        return self.apply("ADD", np.add, [x, y])

    def softmax(self, x, beta=1.0):
        def shares(values):
            powers = np.exp(beta * (values - values.max(-1, keepdims=True)))
            return powers / powers.sum(-1, keepdims=True)

        return self.apply("SOFTMAX", shares, [x], table="SoftmaxOptions", beta=beta)

    def product(self, x, y, left=False, right=False):
        def multiply(a, b):
            return (a.mT if left else a) @ (b.mT if right else b)

        options = {"table": "BatchMatMulOptions", "adjoint_lhs": left, "adjoint_rhs": right}
        return self.apply("BATCH_MATMUL", multiply, [x, y], **options)

    def repeat_heads(self, cache, group):
        """From [1, length, heads, depth] to [heads * group, length, depth], as exporters do."""
        _, length, heads, depth = self.values[cache].shape
        apart = self.reshape(self.transpose(cache, 0, 2, 1, 3), heads, 1, length, depth)
        return self.reshape(self.broadcast(apart, heads, group, length, depth), -1, length, depth)

    def check(self, *outputs):
        """Gives the names of the nodes that run."""
        self.graph.outputs(*outputs)
        model = self.graph.build()
        expected = [np.float32(self.values[output]) for output in outputs]
        if self.dtype == "int8":
            [expected] = run_litert(model, [self.inputs])
        net = circlet.Interpreter(model)
        assert_results(net.run(*self.inputs), expected, 3e-5)
        return operators_in(net.optimized_graph())


def causal(queries, length, lowest=-np.inf):
    return np.triu(np.full((queries, length), lowest, np.float32), 1 + length - queries)


@pytest.mark.parametrize(
    ("queries", "length", "heads", "group", "depth"),
    [
        (1, 70, 2, 3, 20),
        (1, 5, 2, 1, 64),
        (2, 300, 1, 2, 3),
        (21, 150, 2, 3, 18),
        (16, 16, 1, 1, 1),
    ],
)
def test_a_decoder_reads_its_caches_where_they_lie(queries, length, heads, group, depth):
    net = Network()
    asked = net.transpose(net.scale(net.input(queries, heads * group, depth), 0.4), 1, 0, 2)
    keys, values = (net.repeat_heads(net.input(1, length, heads, depth), group) for _ in "kv")
    scores = net.product(asked, net.transpose(net.scale(keys, 0.6), 0, 2, 1))
    masked = net.add(
        net.reshape(scores, 1, -1, queries, length), net.input(values=causal(queries, length))
    )
    mixed = net.product(net.reshape(net.softmax(masked), -1, queries, length), values)
    result = net.reshape(net.transpose(mixed, 1, 0, 2), queries, -1)
    assert net.check(result) == ["SCALED_ATTENTION"]


@pytest.mark.parametrize("length", [2, 33, 64])
def test_an_encoder_reads_the_thirds_of_one_projection(length):
    net = Network()
    thirds = net.transpose(net.input(2, length, 3, 2, 24), 2, 0, 3, 1, 4)
    queries, keys, values = (net.pick(thirds, place) for place in range(3))
    scores = net.scale(net.product(queries, keys, right=True), 5, "DIV")
    assert net.check(net.product(net.softmax(scores), values)) == ["SCALED_ATTENTION"]


@pytest.mark.parametrize("queries", [1, 40])
@pytest.mark.parametrize("mask", [(1, 1), (2, 1, 9), ()], ids=str)
def test_transposed_operands_and_masks_that_broadcast(queries, mask):
    net = Network()
    scores = net.product(net.input(2, 7, queries), net.input(1, 7, 9), left=True)
    shares = net.softmax(net.add(net.input(*mask), scores))
    assert net.check(net.product(shares, net.input(2, 5, 9), right=True)) == ["SCALED_ATTENTION"]


@pytest.mark.parametrize("queries", [6, 20])
def test_nan_and_infinity_spread_as_without_fusion(queries):
    net, mask = Network(), np.zeros((queries, 150), np.float32)
    mask[0], mask[1, :140], mask[2, 100], mask[3, 3] = -np.inf, -np.inf, np.inf, np.nan
    mask[4, 1:], mask[:, 77] = np.finfo(np.float32).min, -np.inf
    values = random_values(net.rng, (150, 4), "float32")
    values[77, 0] = np.nan  # though it is masked out
    scores = net.add(net.product(net.input(queries, 8), net.input(8, 150)), net.input(values=mask))
    assert net.check(net.product(net.softmax(scores), net.input(values=values))) == [
        "SCALED_ATTENTION"
    ]


@pytest.mark.parametrize("lowest", [-np.inf, -1e4])
@pytest.mark.parametrize(
    ("operand", "number"),
    [(0, 1), (1, 3e4), (1, np.nan), (1, np.inf), (2, np.nan), (2, np.inf), (3, 0), (3, np.nan)],
)
def test_keys_that_are_masked_out_are_skipped_only_if_nothing_shows(lowest, operand, number):
    net = Network()
    arrays = [random_values(net.rng, (n, 5), "float32") for n in (20, 140, 140)]
    arrays.append(np.triu(np.full((20, 140), lowest, np.float32), 1))
    arrays[0][:, -1] = 1
    arrays[operand][-1, -1] = number
    queries, keys, values, mask = (net.input(values=array) for array in arrays)
    shares = net.softmax(net.add(net.product(queries, keys, right=True), mask))
    assert net.check(net.product(shares, values)) == ["SCALED_ATTENTION"]


def plain_scores(net):
    return net.product(net.input(2, 6, 4), net.input(2, 4, 6))


def mix(net, shares, **options):
    return net.product(shares, net.input(*net.values[shares].shape[:-2], 6, 3), **options)


@pytest.mark.parametrize(
    "outputs",
    [
        lambda net: [shares := net.softmax(plain_scores(net)), mix(net, shares)],
        lambda net: [scores := plain_scores(net), mix(net, net.softmax(scores))],
        lambda net: [mix(net, net.softmax(plain_scores(net), beta=2))],
        lambda net: [mix(net, net.softmax(plain_scores(net)), left=True)],
        lambda net: [mix(net, net.softmax(net.transpose(plain_scores(net), 0, 2, 1)))],
        lambda net: [mix(net, net.softmax(net.scale(net.add(plain_scores(net), net.input(6)), 2)))],
        lambda net: [mix(net, net.softmax(net.add(plain_scores(net), net.input(3, 1, 1, 6))))],
        lambda net: [mix(net, net.softmax(net.add(scores := plain_scores(net), scores)))],
        lambda net: [
            mix(net, net.reshape(net.softmax(net.reshape(plain_scores(net), 6, 12)), 12, 6))
        ],
        lambda net: [net.product(shares := net.softmax(plain_scores(net)), shares)],
        lambda net: [net.product(net.softmax(plain_scores(net)), net.input(3, 2, 6, 3))],
    ],
)
def test_what_only_looks_like_attention_is_left(outputs):
    net = Network()
    assert "SCALED_ATTENTION" not in net.check(*outputs(net))


def test_a_result_that_is_transposed_within_its_rows_is_still_copied():
    net = Network()
    result = net.transpose(mix(net, net.softmax(plain_scores(net))), 0, 2, 1)
    assert net.check(result) == ["SCALED_ATTENTION", "TRANSPOSE"]


@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize("rows", [1, 23])
@pytest.mark.parametrize("is_adjoint", [False, True])
def test_a_product_reads_through_transposes_and_broadcasts(dtype, rows, is_adjoint):
    net = Network(dtype)
    left = net.transpose(net.input(rows, 6, 10 if is_adjoint else 21), 1, 0, 2)
    right = net.repeat_heads(net.input(1, 21, 2, 10), 3)
    if dtype == "float32":
        left, right = net.scale(left, 0.5), net.scale(right, -3, "DIV")
    assert net.check(net.product(left, right, right=is_adjoint)) == ["BATCH_MATMUL"]


def test_a_view_that_others_need_is_kept():
    net = Network()
    right = net.transpose(net.input(5, 4), 1, 0)
    assert net.check(net.product(net.input(3, 4), right), right) == ["TRANSPOSE", "BATCH_MATMUL"]


def test_a_factor_that_prevents_overflow_stays_where_it_is():
    net, huge = Network(), np.full((2, 2), 1e25, np.float32)
    net.check(net.product(net.scale(net.input(values=huge), 1e-25), net.input(values=huge)))
