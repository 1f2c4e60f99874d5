"""BUCKETIZE."""

import numpy as np

from circlet.errors import DeclarationError
from circlet.kernels.checks import require_type
from circlet.kernels.element_types import FLOATS, INDICES
from circlet.kernels.elementwise.mapping import (
    execute_kernel_map,
    formula_of,
)
from circlet.kernels.elementwise.terms import (
    cast,
)
from circlet.native.routines.elementwise import Formula
from circlet.native.routines.expression import Term
from circlet.native.routines.plain_functions import Bucket
from circlet.runtime import Context, Node, register


def configure_kernel_bucketize(op: Node, context: Context) -> None:
    require_type(op.output, INDICES)
    op.output.shape = op.inputs[0].shape
    boundaries = np.array(op.options.boundaries, np.float32)
    if len(faults := np.flatnonzero(~(boundaries[:-1] <= boundaries[1:]))):
        first, second = boundaries[faults[0] :][:2]
        raise DeclarationError(f"the boundaries must be sorted, but {second!s} follows {first!s}")
    parameters = np.array([0, *boundaries], np.float64)
    parameters.view(np.int64)[0] = len(boundaries)
    bucket = Formula(Bucket(), parameters)
    op.formula = formula_of(op, lambda x: cast(Term(bucket, cast(x, np.float64)), op.output.dtype))


register(
    "BUCKETIZE",
    configure_kernel_bucketize,
    execute_kernel_map,
    types=(*FLOATS, *INDICES),
    options="BucketizeOptions",
)
