"""BUCKETIZE."""

import numpy as np

from circlet.errors import DeclarationError
from circlet.kernels.checks import require_type
from circlet.kernels.element_types import FLOATS, INDICES
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_bucketize(op: Node, context: Context) -> None:
    require_type(op.output, INDICES)
    op.output.shape = op.inputs[0].shape
    op.prepared = boundaries = np.array(op.options.boundaries, np.float32)
    if len(faults := np.flatnonzero(~(boundaries[:-1] <= boundaries[1:]))):
        first, second = boundaries[faults[0] :][:2]
        raise DeclarationError(f"the boundaries must be sorted, but {second!s} follows {first!s}")


def execute_kernel_bucketize(op: Node, recorder: Recorder) -> None:
    recorder.compute(op, lambda values: np.searchsorted(op.prepared, values, side="right"))


register(
    "BUCKETIZE",
    configure_kernel_bucketize,
    execute_kernel_bucketize,
    types=(*FLOATS, *INDICES),
    options="BucketizeOptions",
)
