"""SignalPCAN: per-channel gain control, by a gain that depends on the channel's noise."""

import numpy as np

from circlet.kernels.checks import (
    require,
    require_rank,
    require_same_type,
    require_shape,
    require_type,
)
from circlet.kernels.option_map import OptionMap
from circlet.native.routines.front_end import GainControl
from circlet.runtime import Context, Node, Recorder, register

_TABLE_SIZE = 125


def configure_kernel_pcan(op: Node, context: Context) -> None:
    signal, noise, table = op.inputs
    require_same_type(signal, noise, op.output)
    require_type(table, ("int16",))
    require_rank(signal, 1)
    require_rank(table, 1)
    require_shape(noise, signal.shape)
    require(table.size >= _TABLE_SIZE, f"{table} has {table.size} gains, expected {_TABLE_SIZE}")
    op.prepared = OptionMap(op.operator).integer("snr_shift", 0, 63)
    op.output.shape = signal.shape


def execute_kernel_pcan(op: Node, recorder: Recorder) -> None:
    signal, noise, table = (tensor.array for tensor in op.inputs)
    shift = np.array(op.prepared, np.uint32)
    recorder.map(GainControl(), op.output.array, [signal, noise, shift], table)


register("SignalPCAN", configure_kernel_pcan, execute_kernel_pcan, types=["uint32"], inputs=3)
