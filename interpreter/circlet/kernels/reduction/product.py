"""REDUCE_PROD."""

import numpy as np

from circlet.kernels.elementwise.stored_values import quantize_values
from circlet.kernels.reduction.axes import (
    REAL_TYPES,
    configure_kernel_reduction,
    fold_in_numpy,
    is_rescaled,
    number_type,
    runs_of,
)
from circlet.kernels.reduction.runs import accumulate
from circlet.native.rounding import split_multiplier
from circlet.native.routines.reducers import Product
from circlet.native.routines.wide_reducers import RescaledProduct
from circlet.runtime import Node, Recorder, register


def execute_kernel_reduce_prod(op: Node, recorder: Recorder) -> None:
    source, output = op.inputs[0], op.output
    if fold_in_numpy(op, recorder, np.multiply):
        return
    runs = runs_of(recorder, source.array, op.prepared)
    if not runs.size:
        one = quantize_values(np.ones(1), output) if is_rescaled(op) else np.ones(1)
        recorder.copy(output.array, one.astype(output.dtype).reshape(()))
    elif is_rescaled(op):
        # Each factor carries an equal share of the change of scale, and each product is rounded.
        share = source.scale / output.scale ** (1 / runs.shape[1])
        multiplier, exponent = map(int, split_multiplier(share))
        parameters = RescaledProduct.parameters(
            source.zero_point, multiplier, exponent, output.zero_point
        )
        accumulate(recorder, RescaledProduct(source.type), output.array, runs, parameters)
    else:
        # In another order, floats could overflow on their way to a modest product.
        accumulate(recorder, Product(number_type(source)), output.array, runs)


register(
    "REDUCE_PROD",
    configure_kernel_reduction,
    execute_kernel_reduce_prod,
    types=(*REAL_TYPES, "bool"),
    inputs=2,
    options="ReducerOptions",
)
