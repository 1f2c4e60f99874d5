"""SignalFilterBankSpectralSubtraction: takes a running estimate of the noise off each channel."""

import numpy as np

from circlet.kernels.carried import carried
from circlet.kernels.checks import require_same_type, require_shape
from circlet.kernels.option_map import OptionMap
from circlet.native.routine import Call
from circlet.native.routines.front_end import SpectralSubtraction
from circlet.native.routines.pieces import count_pieces
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_spectral_subtraction(op: Node, context: Context) -> None:
    (source,) = op.inputs
    require_same_type(source, *op.outputs)
    options = OptionMap(op.operator)
    require_shape(source, (options.integer("num_channels", 1),))
    settings = {
        "signal_weight": options.integer("smoothing"),
        "odd_signal_weight": options.integer("alternate_smoothing"),
        "noise_weight": options.integer("one_minus_smoothing"),
        "odd_noise_weight": options.integer("alternate_one_minus_smoothing"),
        "least_share": options.integer("min_signal_remaining"),
        "weight_bits": options.integer("spectral_subtraction_bits", 0, 63),
        "noise_bits": options.integer("smoothing_bits", 0, 31),
    }
    op.prepared = SpectralSubtraction(options.flag("clamping")), settings
    for output in op.outputs:
        output.shape = source.shape


def execute_kernel_spectral_subtraction(op: Node, recorder: Recorder) -> None:
    routine, settings = op.prepared
    source, target, estimate = (tensor.array for tensor in (*op.inputs, *op.outputs))
    noise = carried(op, recorder, "noise estimate", source.shape, np.uint32)
    record = routine.Record(source, noise, target, estimate, source.size, **settings)
    recorder.launch(Call(routine, record, count_pieces(source.size), 3 * source.size))


register(
    "SignalFilterBankSpectralSubtraction",
    configure_kernel_spectral_subtraction,
    execute_kernel_spectral_subtraction,
    types=["uint32"],
    outputs=2,
    is_pure=False,
)
