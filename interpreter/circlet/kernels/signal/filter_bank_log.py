"""SignalFilterBankLog: a scaled natural logarithm, worked out with 16 fraction bits."""

from circlet.kernels.checks import require_rank, require_type
from circlet.kernels.option_map import OptionMap
from circlet.native.routines.front_end import Logarithm
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_filter_bank_log(op: Node, context: Context) -> None:
    (source,) = op.inputs
    require_rank(source, 1)
    require_type(op.output, ("int16",))
    options = OptionMap(op.operator)
    op.prepared = options.integer("input_correction_bits", 0, 31), options.integer("output_scale")
    op.output.shape = source.shape


def execute_kernel_filter_bank_log(op: Node, recorder: Recorder) -> None:
    parameters = Logarithm.parameters(*op.prepared)
    recorder.map(Logarithm(), op.output.array, [op.inputs[0].array], parameters)


register(
    "SignalFilterBankLog",
    configure_kernel_filter_bank_log,
    execute_kernel_filter_bank_log,
    types=["uint32"],
)
