"""UNIQUE: the distinct values in order of appearance, and each element's place among them."""

import numpy as np

from circlet.kernels.checks import require_rank, require_same_type, require_type
from circlet.kernels.element_types import INDICES, NUMBERS
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_unique(op: Node, context: Context) -> None:
    source, (distinct, places) = op.inputs[0], op.outputs
    require_same_type(source, distinct)
    require_type(places, INDICES)
    require_rank(source, 1)
    distinct.is_dynamic, places.shape = True, source.shape


def execute_kernel_unique(op: Node, recorder: Recorder) -> None:
    recorder.compute(op, _unique)


def _unique(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    _, firsts, places = np.unique(values, return_index=True, return_inverse=True, equal_nan=False)
    in_order = np.sort(firsts)
    return values[in_order], np.searchsorted(in_order, firsts)[places]


register(
    "UNIQUE",
    configure_kernel_unique,
    execute_kernel_unique,
    types=(*NUMBERS, "bool", "string"),
    outputs=2,
)
