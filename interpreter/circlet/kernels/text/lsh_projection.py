"""LSH_PROJECTION: for each seed, the sign of the weighted sum of the rows' hashes."""

from itertools import accumulate

import numpy as np

from circlet.budget import ELEMENT_WORK, STEP_WORK, Budget
from circlet.errors import DeclarationError
from circlet.kernels.checks import require, require_rank, require_shape, require_type
from circlet.kernels.element_types import COMPLEX, FLOAT32, INTEGERS
from circlet.kernels.text.fingerprint import fingerprints
from circlet.runtime import Context, Node, Recorder, register

_MOST_BITS = 32
_KEY_BYTES = 2**22  # hashed at once


def configure_kernel_lsh_projection(op: Node, context: Context) -> None:
    seeds, source = op.inputs[:2]
    require_type(seeds, FLOAT32)
    require_rank(seeds, 2)
    require_type(op.output, ["int32"])
    count, bits = seeds.shape
    require(bits <= _MOST_BITS, f"a hash has {bits} bits, expected at most {_MOST_BITS}")
    require(source.rank and source.shape[0], f"{source} of shape {list(source.shape)} has no rows")
    if weights := op.optional_input(2):
        require_type(weights, FLOAT32)
        require_shape(weights, source.shape[:1])
    if op.options.type not in ("SPARSE", "DENSE"):
        raise DeclarationError(f"the type is {op.options.type}, expected SPARSE or DENSE")
    op.output.shape = (count if op.options.type == "SPARSE" else count * bits,)


def execute_kernel_lsh_projection(op: Node, recorder: Recorder) -> None:
    def project(seeds: np.ndarray, source: np.ndarray, *weights: np.ndarray) -> np.ndarray:
        signs = _signs(
            recorder.budget, seeds.ravel(), _row_bytes(recorder.budget, source), *weights
        )
        if op.options.type == "DENSE":
            return signs
        count, bits = seeds.shape
        return signs.reshape(count, bits) @ (1 << np.arange(bits)[::-1]) + (
            np.arange(count) << bits
        )

    recorder.compute(op, project)


def _row_bytes(budget: Budget, source: np.ndarray) -> np.ndarray:
    """Strings are hashed as LiteRT does it: their stored form, offsets too, is cut evenly."""
    if source.dtype == object:
        offsets = accumulate(map(len, source.flat), initial=4 * (source.size + 2))
        budget.check_temporary("the strings", (sum(map(len, source.flat)),), np.uint8)
        stored = np.array([source.size, *offsets], "<i4").tobytes() + b"".join(source.flat)
    else:
        stored = source.tobytes()
    width = len(stored) // len(source)
    return np.frombuffer(stored, np.uint8)[: len(source) * width].reshape(len(source), width)


def _signs(
    budget: Budget, seeds: np.ndarray, rows: np.ndarray, weights: np.ndarray | float = 1.0
) -> np.ndarray:
    budget.spend(ELEMENT_WORK * len(seeds) * (rows.size + 16 * len(rows)))
    signs = np.zeros(len(seeds), bool)
    step = max(_KEY_BYTES // (rows.size + 4 * len(rows)), 1)
    for start in range(0, len(seeds), step):
        budget.spend(STEP_WORK * (rows.shape[1] // 8))  # a hash walks along its row
        some = seeds[start : start + step]
        keys = np.empty((len(some), len(rows), 4 + rows.shape[1]), np.uint8)
        keys[..., :4], keys[..., 4:] = some.view(np.uint8).reshape(-1, 1, 4), rows
        hashes = fingerprints(keys.reshape(-1, keys.shape[2])).view(np.int64)
        scores = hashes.reshape(keys.shape[:2]).astype(np.float64) * weights
        signs[start : start + step] = scores.sum(axis=1) > 0
    return signs


register(
    "LSH_PROJECTION",
    configure_kernel_lsh_projection,
    execute_kernel_lsh_projection,
    types=("float32", "float16", "float64", *INTEGERS, "bool", *COMPLEX, "string"),
    typed_by=1,
    inputs=(2, 3),
    optional=[2],
    options="LSHProjectionOptions",
)
