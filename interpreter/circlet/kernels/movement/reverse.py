"""REVERSE_V2 and REVERSE_SEQUENCE."""

import numpy as np

from circlet.kernels.checks import (
    integers_of,
    normalize_axis,
    require,
    require_same_type,
    require_shape,
    require_type,
)
from circlet.kernels.element_types import ANY, INDICES
from circlet.kernels.indexing.slices import move_slices
from circlet.kernels.movement.views import configure_view, execute_kernel_view, part_of
from circlet.native.routine import Call
from circlet.native.routines.indexed import Slices
from circlet.native.routines.places import ReversedPlaces
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_reverse(op: Node, context: Context) -> None:
    source, listed = op.inputs[0], integers_of(context, op.inputs[1])
    axes = {normalize_axis(axis, source.rank) for axis in listed}
    require(len(axes) == len(listed), f"the axes {listed} name one twice")
    steps = [slice(None, None, -1 if axis in axes else 1) for axis in range(source.rank)]
    configure_view(op, context, lambda values: part_of(values, steps))


def configure_kernel_reverse_sequence(op: Node, context: Context) -> None:
    source, lengths = op.inputs
    require_same_type(source, op.output)
    require_type(lengths, INDICES)
    axes = [normalize_axis(a, source.rank) for a in (op.options.batch_dim, op.options.seq_dim)]
    require(axes[0] != axes[1], f"batch_dim and seq_dim are both axis {axes[0]}")
    require_shape(lengths, (source.shape[axes[0]],))
    op.output.shape = source.shape
    op.prepared = axes


def execute_kernel_reverse_sequence(op: Node, recorder: Recorder) -> None:
    source, lengths = op.inputs
    sequences = np.moveaxis(source.array, op.prepared, (0, 1))
    count, most, *rest = sequences.shape

    def explain() -> str:
        stray = next(length for length in lengths.array if not 0 <= length <= most)
        return f"a sequence has length {stray}, expected 0 to {most}"

    places = recorder.scratch((count, most, *[1] * len(rest), 1), np.int32)
    record = ReversedPlaces.Record(lengths.array, places, most)
    recorder.launch(
        Call(ReversedPlaces(lengths.type), record, places.size, 4 * places.size), explain
    )
    # The grid keeps the tensors' order of axes, and so their runs.
    table = np.moveaxis(sequences, 1, -1)[:, None]
    table, places = (np.moveaxis(view, (0, 1), op.prepared) for view in (table, places))
    move_slices(recorder, "gather", Slices(table, op.output.array, places, "clamp"))


register("REVERSE_V2", configure_kernel_reverse, execute_kernel_view, types=ANY, inputs=2)
register(
    "REVERSE_SEQUENCE",
    configure_kernel_reverse_sequence,
    execute_kernel_reverse_sequence,
    types=ANY,
    inputs=2,
    options="ReverseSequenceOptions",
)
