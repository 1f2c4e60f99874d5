"""STORE_VARIABLE, an internal operator. It follows one whose output is a variable tensor."""

from circlet.errors import ExecutionError
from circlet.runtime import Context, Node, Recorder, register


def configure_kernel_store_variable(op: Node, context: Context) -> None:
    """Another shape is the fault of a run that comes here, and not of the file."""


def execute_kernel_store_variable(op: Node, recorder: Recorder) -> None:
    variable, value = op.inputs
    message = (
        f"variable {variable.spec.name!r} is given the shape {list(value.shape)}, "
        f"expected {list(variable.shape)}"
    )

    def refuse() -> None:
        raise ExecutionError(message)

    recorder.is_past_control_flow = True
    if value.shape == variable.shape:
        recorder.copy(variable.array, value.array)
    else:
        recorder.call(refuse)


register(
    "STORE_VARIABLE",
    configure_kernel_store_variable,
    execute_kernel_store_variable,
    inputs=2,
    outputs=0,
    is_pure=False,
    is_internal=True,
)
