"""SignalFftAutoScale: shifts a frame left until it fills 16 bits, and says by how many."""

from circlet.kernels.checks import require_rank, require_same_type, require_type
from circlet.native.routine import Call
from circlet.native.routines.front_end import AutoScale
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_fft_auto_scale(op: Node, context: Context) -> None:
    (source,), (scaled, bits) = op.inputs, op.outputs
    require_rank(source, 1)
    require_same_type(source, scaled)
    require_type(bits, ("int32",))
    scaled.shape, bits.shape = source.shape, ()


def execute_kernel_fft_auto_scale(op: Node, recorder: Recorder) -> None:
    source, scaled, bits = (tensor.array for tensor in (*op.inputs, *op.outputs))
    record = AutoScale.Record(source, source.size, scaled, bits)
    recorder.launch(Call(AutoScale(), record, 1, source.size // 4))


register(
    "SignalFftAutoScale",
    configure_kernel_fft_auto_scale,
    execute_kernel_fft_auto_scale,
    types=["int16"],
    outputs=2,
)
