"""The comparisons with a peer, by the names that tables of cases use."""

from functools import partial

from comparison import assert_like_litert, assert_like_micro

# LiteRT's reference kernels lack some operators, such as StableHLO's.
assert_like_optimized_litert = partial(
    assert_like_litert, kernels="BUILTIN_WITHOUT_DEFAULT_DELEGATES"
)
PEERS = {
    "micro": assert_like_micro,
    "litert": assert_like_litert,
    "optimized": assert_like_optimized_litert,
}
