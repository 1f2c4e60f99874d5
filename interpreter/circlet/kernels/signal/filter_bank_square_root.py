"""SignalFilterBankSquareRoot, which also undoes the shift of SignalFftAutoScale."""

from circlet.kernels.checks import require_rank, require_type
from circlet.native.routine import Call
from circlet.native.routines.front_end import SquareRoot
from circlet.native.routines.pieces import count_pieces
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_square_root(op: Node, context: Context) -> None:
    source, bits = op.inputs
    require_rank(source, 1)
    require_rank(bits, 0)
    require_type(bits, ("int32",))
    require_type(op.output, ("uint32",))
    op.output.shape = source.shape


def execute_kernel_square_root(op: Node, recorder: Recorder) -> None:
    source, bits = (tensor.array for tensor in op.inputs)
    record = SquareRoot.Record(source, bits, source.size, op.output.array)
    call = Call(SquareRoot(), record, count_pieces(source.size), 4 * source.size)
    recorder.launch(call, lambda: f"the scale is {bits} bits, expected 0 to 31")


register(
    "SignalFilterBankSquareRoot",
    configure_kernel_square_root,
    execute_kernel_square_root,
    types=["uint64"],
    inputs=2,
)
