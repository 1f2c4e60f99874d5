"""UNIQUE: the distinct values in order of appearance, and each element's place among them."""

from collections import defaultdict
from itertools import count, islice

import numpy as np

from circlet.kernels.checks import require_rank, require_same_type, require_type
from circlet.kernels.element_types import INDICES, NUMBERS
from circlet.kernels.numpy_steps import pieces
from circlet.runtime import Context, Node, Recorder, register

_ENTRY_BYTES = 192  # a number and its place in a dict, while that grows


def configure_kernel_unique(op: Node, context: Context) -> None:
    source, (distinct, places) = op.inputs[0], op.outputs
    require_same_type(source, distinct)
    require_type(places, INDICES)
    require_rank(source, 1)
    distinct.is_dynamic, places.shape = True, source.shape


def execute_kernel_unique(op: Node, recorder: Recorder) -> None:
    source, places = op.inputs[0].array, op.outputs[1].array

    def find_distinct(_: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A dict is as quick as sorting, and lets Ctrl-C in. To it, too, every NaN is distinct."""
        seen: dict[object, int] = defaultdict(count().__next__)
        for piece in pieces(len(source)):
            most = len(seen) + piece.stop - piece.start
            recorder.budget.reserve(_ENTRY_BYTES * most, "the distinct values")
            places[piece] = np.fromiter(map(seen.__getitem__, source[piece].tolist()), places.dtype)
        distinct, values = np.empty(len(seen), source.dtype), iter(seen)
        for piece in pieces(len(seen)):
            distinct[piece] = list(islice(values, piece.stop - piece.start))
        return distinct, places

    recorder.compute(op, find_distinct)


register(
    "UNIQUE",
    configure_kernel_unique,
    execute_kernel_unique,
    types=(*NUMBERS, "bool", "string"),
    outputs=2,
)
