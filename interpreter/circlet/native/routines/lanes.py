"""Moves between the lanes of several vectors. Without a count, they are as many as their lanes."""

from circlet.native.codegen.values import Value


def transposed(vectors: list[Value]) -> list[Value]:
    """Lane i of vector j becomes lane j of vector i."""
    vectors, bit = list(vectors), 1
    while bit < len(vectors):
        for low in range(len(vectors)):
            if not low & bit:
                vectors[low], vectors[low + bit] = _exchange(vectors[low], vectors[low + bit], bit)
        bit *= 2
    return vectors


def sum_each(vectors: list[Value]) -> Value:
    """Lane i of the result is the sum of vector i."""
    bit = 1
    while len(vectors) > 1:
        pairs = zip(vectors[0::2], vectors[1::2], strict=True)
        vectors = [Value.__add__(*_exchange(one, other, bit)) for one, other in pairs]
        bit *= 2
    return vectors[0]


def sum_neighbours(vectors: list[Value], count: int) -> list[Value]:
    """The sum of each `count` lanes in turn, for a power of two. Spare lanes hold anything."""
    for _ in range(count.bit_length() - 1):
        vectors = [_sum_pairs(*vectors[i : i + 2]) for i in range(0, len(vectors), 2)]
    return vectors


def _sum_pairs(first: Value, second: Value | None = None) -> Value:
    even, odd = (first.shuffle(range(start, 2 * first.lanes, 2), second) for start in (0, 1))
    return even + odd


def _exchange(one: Value, other: Value, bit: int) -> tuple[Value, Value]:
    """Swaps a bit of the lane's number with the choice of vector: about an instruction each."""
    lanes = one.lanes
    low = [lanes + lane - bit if lane & bit else lane for lane in range(lanes)]
    return one.shuffle(low, other), one.shuffle([lane + bit for lane in low], other)
