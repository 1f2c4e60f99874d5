"""How much a model may ask for."""

import math

import numpy as np

from circlet.errors import UnsupportedError

ARRAY_BYTES = 2**31 - 1  # routines keep offsets in 32 bits
ARENA_BYTES = 2**33
RANK = 32
CALL_DEPTH = 64  # subgraphs inside one another
LOOP_ITERATIONS = 1_000_000  # of all loops in one run together; any other call counts as one
PLANS_KEPT = 8  # for each place in a graph where a plan starts
# Keras's recurrent layers slice at another place in each turn of a loop, so a called subgraph
# keeps more plans, as long as their arenas together stay small.
CALLED_PLANS_KEPT = 512
CALLED_PLANS_BYTES = 2**25


def check_array(what: object, shape: tuple[int, ...], dtype: np.dtype) -> None:
    if len(shape) > RANK:
        raise UnsupportedError(f"{what} would have rank {len(shape)}; the limit is {RANK}")
    # An empty array's other dimensions must be countable too.
    size = math.prod(length or 1 for length in shape) * dtype.itemsize
    if size > ARRAY_BYTES:
        raise UnsupportedError(
            f"{what} of shape {list(shape)} would take {size:,} bytes; "
            f"the limit for one array is {ARRAY_BYTES:,}"
        )
