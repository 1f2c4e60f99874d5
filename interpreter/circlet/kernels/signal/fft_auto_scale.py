"""SignalFftAutoScale: shifts a frame left until it fills 16 bits, and says by how many."""

import numpy as np

from circlet.kernels.checks import require_rank, require_same_type, require_type
from circlet.runtime import Context, Node, Recorder, register

_LOWEST = -32768


def configure_kernel_fft_auto_scale(op: Node, context: Context) -> None:
    (source,), (scaled, bits) = op.inputs, op.outputs
    require_rank(source, 1)
    require_same_type(source, scaled)
    require_type(bits, ("int32",))
    scaled.shape, bits.shape = source.shape, ()


def execute_kernel_fft_auto_scale(op: Node, recorder: Recorder) -> None:
    def scale(samples: np.ndarray) -> tuple[np.ndarray, int]:
        peak = _peak(samples)
        bits = 15 - peak.bit_length() if peak > 0 else 0
        return samples << bits, bits

    recorder.compute(op, scale)


def _peak(samples: np.ndarray) -> int:
    """The largest magnitude as the device finds it: at -32768 its running maximum wraps."""
    if samples.min(initial=0) > _LOWEST:
        return int(np.abs(samples).max(initial=0))
    peak = _LOWEST
    for sample in samples[np.flatnonzero(samples == _LOWEST)[-1] + 1 :].tolist():
        peak = sample if sample > peak else max(peak, -sample)
    return peak


register(
    "SignalFftAutoScale",
    configure_kernel_fft_auto_scale,
    execute_kernel_fft_auto_scale,
    types=["int16"],
    outputs=2,
)
