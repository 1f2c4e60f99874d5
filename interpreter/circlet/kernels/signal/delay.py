"""SignalDelay."""

from circlet.kernels.checks import require_same_type
from circlet.kernels.option_map import OptionMap
from circlet.kernels.signal.stream import extend_stream, last_length
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_delay(op: Node, context: Context) -> None:
    (source,) = op.inputs
    require_same_type(source, op.output)
    op.prepared = OptionMap(op.operator).integer("delay_length"), last_length(source)
    op.output.shape = source.shape


def execute_kernel_delay(op: Node, recorder: Recorder) -> None:
    delay, count = op.prepared
    recorder.copy(op.output.array, extend_stream(op, recorder, delay)[..., :count])


register(
    "SignalDelay", configure_kernel_delay, execute_kernel_delay, types=["int16"], is_pure=False
)
