"""SignalFilterBank: sums energies under overlapping triangles.

The bins are cut into bands. A channel takes one band by `unweights` and the next by `weights`.
"""

import numpy as np

from circlet.budget import ELEMENT_WORK, Budget
from circlet.kernels.checks import require, require_rank, require_type
from circlet.kernels.option_map import OptionMap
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
    context.budget.check_temporary("the bands", (int(widths.sum()),), widths.dtype)
    op.prepared = (
        _spread(context.budget, bins, widths, op.inputs[0].size, "bins"),
        _spread(
            context.budget, places, widths, min(tensor.size for tensor in op.inputs[1:3]), "weights"
        ),
        np.cumsum(widths),
    )


def _spread(
    budget: Budget, starts: np.ndarray, widths: np.ndarray, count: int, what: str
) -> np.ndarray:
    """The indices of all the bands, one band after another."""
    indices = np.repeat(starts - (np.cumsum(widths) - widths), widths) + np.arange(widths.sum())
    if indices.size:
        low, high = indices.min(), indices.max()
        require(low >= 0 and high < count, f"the bands use {what} {low} to {high}, of {count}")
    return budget.hold(indices)


def execute_kernel_filter_bank(op: Node, recorder: Recorder) -> None:
    bins, places, ends = op.prepared

    def band_sums(products: np.ndarray) -> np.ndarray:
        return np.diff(np.append(0, products).cumsum()[ends], prepend=0)

    def accumulate(energy: np.ndarray, weights: np.ndarray, unweights: np.ndarray) -> np.ndarray:
        recorder.budget.spend(ELEMENT_WORK * len(bins))
        used = energy[bins].astype(np.int64)
        return band_sums(used * unweights[places])[:-1] + band_sums(used * weights[places])[1:]

    recorder.compute(op, accumulate, op.inputs[:3])


register(
    "SignalFilterBank",
    configure_kernel_filter_bank,
    execute_kernel_filter_bank,
    types=["uint32"],
    inputs=6,
)
