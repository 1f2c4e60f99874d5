"""SignalEnergy: the squared magnitudes of a range of bins. The others are 0."""

import numpy as np

from circlet.kernels.checks import require, require_rank, require_type
from circlet.kernels.option_map import OptionMap
from circlet.native.routines.front_end import Energy
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_energy(op: Node, context: Context) -> None:
    (source,) = op.inputs
    require_rank(source, 1)
    require_type(op.output, ("uint32",))
    options, bins = OptionMap(op.operator), source.size // 2
    start, end = op.prepared = options.integer("start_index"), options.integer("end_index")
    require(
        start <= end <= bins, f"the bins {start} to {end} are no range in the {bins} of {source}"
    )
    op.output.shape = (bins,)


def execute_kernel_energy(op: Node, recorder: Recorder) -> None:
    start, end = op.prepared
    mask = np.zeros(op.output.shape, np.uint32)
    mask[start:end] = 2**32 - 1
    bins = op.inputs[0].array[: 2 * mask.size].view(np.int32)
    recorder.map(Energy(), op.output.array, [bins, mask])


register("SignalEnergy", configure_kernel_energy, execute_kernel_energy, types=["int16"])
