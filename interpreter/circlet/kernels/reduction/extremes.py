"""REDUCE_MAX and REDUCE_MIN, and their names for truth values: REDUCE_ANY and REDUCE_ALL."""

import numpy as np

from circlet.kernels.activation import quantized_limits
from circlet.kernels.elementwise.stored_values import requantizer
from circlet.kernels.reduction.axes import (
    REAL_TYPES,
    configure_kernel_reduction,
    fold_in_numpy,
    is_rescaled,
    neutral_value,
    number_type,
    runs_of,
)
from circlet.kernels.reduction.runs import reduce
from circlet.native.routines.reducers import Extreme
from circlet.runtime import Node, Recorder, register


def execute_kernel_extreme(op: Node, recorder: Recorder) -> None:
    source, output = op.inputs[0], op.output
    is_largest = op.name in ("REDUCE_MAX", "REDUCE_ANY")
    combine = np.maximum if is_largest else np.minimum
    if fold_in_numpy(op, recorder, combine):
        return
    runs = runs_of(recorder, source.array, op.prepared)
    if not runs.size:
        recorder.copy(output.array, np.array(neutral_value(combine, output.dtype), output.dtype))
        return
    extremes = recorder.scratch(output.shape, output.dtype) if _changes_scale(op) else output.array
    reduce(recorder, Extreme(number_type(source), is_largest), extremes, runs)
    if _changes_scale(op):
        function, parameters = requantizer(op, recorder, quantized_limits(output))
        recorder.map(function, output.array, [extremes], parameters)


def _changes_scale(op: Node) -> bool:
    tensors = op.inputs[0], op.output
    return is_rescaled(op) and len({(tensor.scale, tensor.zero_point) for tensor in tensors}) > 1


for _name, _types in {
    "REDUCE_MAX": (*REAL_TYPES, "bool"),
    "REDUCE_MIN": (*REAL_TYPES, "bool"),
    "REDUCE_ANY": ("bool",),
    "REDUCE_ALL": ("bool",),
}.items():
    register(
        _name,
        configure_kernel_reduction,
        execute_kernel_extreme,
        types=_types,
        inputs=2,
        options="ReducerOptions",
    )
