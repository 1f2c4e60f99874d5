"""The internal CHAIN and TABLE, which passes make of several element-wise operators.

They come with their shapes and formulas, so there is nothing to configure.
"""

from circlet.kernels.elementwise.mapping import execute_kernel_map, launch_map, launch_rows
from circlet.runtime import Context, Node, Recorder, register
from circlet.runtime.registry import MANY


def configure_kernel_chain(op: Node, context: Context) -> None:
    pass


def execute_kernel_chain(op: Node, recorder: Recorder) -> None:
    _, formula, (shape, *shapes), has_rows = op.attributes["steps"]
    target = op.output.array.reshape(shape)
    if has_rows:
        operands = [x.array.reshape(own) for x, own in zip(op.inputs, shapes, strict=True)]
        launch_rows(recorder, formula, target, operands)
    else:
        launch_map(recorder, formula, target, op.inputs, shapes)


register("CHAIN", configure_kernel_chain, execute_kernel_chain, inputs=(1, MANY), is_internal=True)
register("TABLE", configure_kernel_chain, execute_kernel_map, is_internal=True)
