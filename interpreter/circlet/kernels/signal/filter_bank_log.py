"""SignalFilterBankLog: a scaled natural logarithm, worked out with 16 fraction bits."""

import math

import numpy as np

from circlet.kernels.checks import require_rank, require_type
from circlet.kernels.option_map import OptionMap
from circlet.runtime import Context, Node, Recorder, register

_ONE = 2**16
_LN_2 = round(math.log(2) * _ONE)
_SEGMENTS = 128


def configure_kernel_filter_bank_log(op: Node, context: Context) -> None:
    (source,) = op.inputs
    require_rank(source, 1)
    require_type(op.output, ("int16",))
    options = OptionMap(op.operator)
    op.prepared = options.integer("input_correction_bits", 0, 31), options.integer("output_scale")
    op.output.shape = source.shape


def execute_kernel_filter_bank_log(op: Node, recorder: Recorder) -> None:
    bits, scale = op.prepared
    knots = np.arange(_SEGMENTS + 1) / _SEGMENTS
    bulge = np.rint((np.log2(1 + knots) - knots) * _ONE).astype(np.int64)  # of log2 over its chord

    def logarithm(values: np.ndarray) -> np.ndarray:
        mantissa, exponent = np.frexp(np.maximum(values << bits, 1))
        fraction = ((2 * mantissa - 1) * _ONE).astype(np.int64)
        segment, rest = np.divmod(fraction, _ONE // _SEGMENTS)
        # The device divides by the whole range, not by a segment's, and so hardly interpolates.
        slope = (bulge[segment + 1] - bulge[segment]) * rest // _ONE
        binary = (exponent - 1) * _ONE + fraction + bulge[segment] + slope
        natural = (binary * _LN_2 + _ONE // 2) // _ONE
        return np.minimum((natural * scale + _ONE // 2).astype(np.uint32) // _ONE, 32767)

    recorder.compute(op, logarithm)


register(
    "SignalFilterBankLog",
    configure_kernel_filter_bank_log,
    execute_kernel_filter_bank_log,
    types=["uint32"],
)
