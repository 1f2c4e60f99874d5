"""SignalFilterBank: sums energies under overlapping triangles.

The bins are cut into bands. A channel takes one band by `unweights` and the next by `weights`.
"""

import numpy as np

from circlet.kernels.checks import require, require_rank, require_type
from circlet.kernels.option_map import OptionMap
from circlet.native.routine import Call
from circlet.native.routines.front_end import FilterBank
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_filter_bank(op: Node, context: Context) -> None:
    for tensor in op.inputs:
        require_rank(tensor, 1)
    for tensor in op.inputs[1:]:
        require_type(tensor, ("int16",))
    require_type(op.output, ("uint64",))
    channels = OptionMap(op.operator).integer("num_channels", 1)
    for tensor in op.inputs[3:]:
        require(
            tensor.size > channels, f"{tensor} has {tensor.size} bands, expected {channels + 1}"
        )
    op.output.shape = (channels,)
    bins, places, widths = (context.value_of(tensor)[: channels + 1] for tensor in op.inputs[3:])
    widths = np.maximum(widths, 0, dtype=np.int64)
    _require_within(bins, widths, op.inputs[0].size, "bins")
    _require_within(places, widths, min(tensor.size for tensor in op.inputs[1:3]), "weights")
    op.prepared = np.stack([bins, places, widths], 1)


def _require_within(starts: np.ndarray, widths: np.ndarray, count: int, what: str) -> None:
    if (is_used := widths > 0).any():
        low, high = starts[is_used].min(), (starts + widths)[is_used].max() - 1
        require(low >= 0 and high < count, f"the bands use {what} {low} to {high}, of {count}")


def execute_kernel_filter_bank(op: Node, recorder: Recorder) -> None:
    energies, weights, unweights = (tensor.array for tensor in op.inputs[:3])
    record = FilterBank.Record(energies, weights, unweights, op.prepared, op.output.array)
    recorder.launch(Call(FilterBank(), record, op.output.size, 4 * int(op.prepared[:, 2].sum())))


register(
    "SignalFilterBank",
    configure_kernel_filter_bank,
    execute_kernel_filter_bank,
    types=["uint32"],
    inputs=6,
)
