"""CONCATENATION."""

from itertools import accumulate

import numpy as np

from circlet.kernels.activation import real_range, stored_range
from circlet.kernels.checks import normalize_axis, require, require_same_type, require_type
from circlet.kernels.element_types import ANY, NUMBERS, QUANTIZED
from circlet.kernels.elementwise.mapping import launch_map
from circlet.kernels.elementwise.terms import clamped, loaded, real, rounded
from circlet.kernels.movement.views import along, piece_offsets
from circlet.native.memory import aligned
from circlet.native.rounding import round_away
from circlet.native.routines.elementwise import Formula
from circlet.native.routines.expression import compose
from circlet.native.routines.quantized_functions import LookUp
from circlet.runtime import Context, Node, Recorder, Tensor, register
from circlet.runtime.registry import MANY


def configure_kernel_concatenation(op: Node, context: Context) -> None:
    first = op.inputs[0]
    require_same_type(*op.inputs, op.output)
    axis = normalize_axis(op.options.axis, first.rank)
    before, after = first.shape[:axis], first.shape[axis + 1 :]
    for other in op.inputs:
        require(
            other.rank == first.rank
            and (other.shape[:axis], other.shape[axis + 1 :]) == (before, after),
            f"{other} has shape {list(other.shape)}, which differs from {list(first.shape)} "
            f"in more than axis {axis}",
        )
    if op.options.fused_activation_function != "NONE":
        require_type(op.output, NUMBERS)
        real_range(op.options.fused_activation_function)
    ends = list(accumulate(tensor.shape[axis] for tensor in op.inputs))
    op.output.shape = (*before, ends[-1], *after)
    op.prepared = axis, ends
    if op.options.fused_activation_function == "NONE":  # which would change the inputs too
        offsets = piece_offsets(op.output, axis, [tensor.shape[axis] for tensor in op.inputs])
        for source, offset in zip(op.inputs, offsets, strict=False):
            if not _is_rescaled(source, op.output):
                context.embed(source, op.output, offset)


def execute_kernel_concatenation(op: Node, recorder: Recorder) -> None:
    (axis, ends), joined = op.prepared, op.output.array
    for source, stop in zip(op.inputs, ends, strict=True):
        piece = joined[along(axis, slice(stop - source.shape[axis], stop))]
        recorder.copy(piece, _as_output_stores(source, op.output, recorder))
    activation = op.options.fused_activation_function
    if activation != "NONE":
        launch_map(recorder, _activation_formula(op.output, activation), joined, [joined])


def _activation_formula(output: Tensor, activation: str) -> Formula:
    if output.dtype.kind != "f":
        return compose(clamped(0, *stored_range(output, activation), output.dtype), 1)
    return compose(rounded(real("identity", loaded(output, 0), activation=activation), output), 1)


def _as_output_stores(source: Tensor, output: Tensor, recorder: Recorder) -> np.ndarray:
    """The peers rescale only uint8, and refuse or mangle the others. All get uint8's formula."""
    if not _is_rescaled(source, output):
        return source.array
    patterns = np.arange(256**source.dtype.itemsize, dtype=f"u{source.dtype.itemsize}")
    limits = np.iinfo(output.dtype)
    with np.errstate(all="ignore"):
        ratio = np.float32(source.scale) * (1 / np.float32(output.scale))
        scaled = patterns.view(source.dtype) * ratio + np.float32(-source.zero_point) * ratio
        steps = np.clip(round_away(scaled) + output.zero_point, limits.min, limits.max)
        table = aligned(steps, output.dtype)
    rescaled = recorder.scratch(source.shape, source.dtype)
    recorder.map(LookUp(patterns.dtype.name, patterns.itemsize), rescaled, [source.array], table)
    return rescaled


def _is_rescaled(source: Tensor, output: Tensor) -> bool:
    is_scaled = source.type in QUANTIZED and source.is_quantized and output.is_quantized
    return is_scaled and source.size > 0 and not source.is_stored_like(output)


register(
    "CONCATENATION",
    configure_kernel_concatenation,
    execute_kernel_concatenation,
    types=ANY,
    inputs=(1, MANY),
    options="ConcatenationOptions",
)
