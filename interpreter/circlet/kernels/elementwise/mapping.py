"""What element-wise kernels share."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from circlet.kernels.activation import (
    float_limits,
    stored_range,
)
from circlet.kernels.checks import broadcast_shape, require_same_type
from circlet.kernels.element_types import QUANTIZED
from circlet.kernels.elementwise.broadcasting import join_short_rows
from circlet.native.memory import aligned
from circlet.native.rounding import round_to_bfloat16
from circlet.native.routines.elementwise import Function
from circlet.native.routines.float_functions import FloatFunction
from circlet.native.routines.plain_functions import PlainFunction
from circlet.native.routines.quantized_functions import LookUp
from circlet.runtime import Context, Node, Recorder, Tensor

Native = tuple[Function, np.ndarray | None]  # a function and its parameters
Binary = Callable[[np.ndarray, np.ndarray], np.ndarray]


def configure_elementwise(op: Node) -> None:
    """For inputs and an output of one type. Inputs broadcast."""
    require_same_type(*op.inputs, op.output)
    op.output.shape = broadcast_shape(*(tensor.shape for tensor in op.inputs))


def is_quantized(op: Node) -> bool:
    """Whether its 8- or 16-bit integers stand for real numbers, and not for themselves."""
    tensors = (*op.inputs, op.output)
    return op.inputs[0].type in QUANTIZED and any(tensor.is_quantized for tensor in tensors)


def formula(name: str, activation: str = "NONE") -> Native:
    """One of the native float32 `FORMULAS`."""
    return FloatFunction(name), float_limits(activation)


def plain_formula(op: Node, name: str) -> Native | None:
    """One of the native `PLAIN_FORMULAS`, if it suits the inputs.

    Arithmetic on constants, such as shapes, runs once and is not worth compiling.
    """
    dtype = op.inputs[0].dtype
    is_native = dtype.kind in "biu" or op.inputs[0].type == "float32"
    if not is_native or all(tensor.is_constant for tensor in op.inputs):
        return None
    return PlainFunction(name, dtype.itemsize), None


def launch_or_compute(op: Node, recorder: Recorder, function: Callable[..., Any]) -> None:
    """The `Native` that configure has left in `op.prepared`, or else a numpy function."""
    if op.prepared:
        launch_map(op, recorder, *op.prepared)
    elif op.output.type == "bfloat16":
        recorder.compute(op, lambda *arrays: round_to_bfloat16(function(*arrays)))
    else:
        recorder.compute(op, function)


def launch_map(
    op: Node,
    recorder: Recorder,
    function: Function,
    parameters: np.ndarray | None,
    operands: Sequence[np.ndarray] | None = None,
    target: np.ndarray | None = None,
    inputs: Sequence[Tensor] | None = None,
) -> None:
    """`operands` and `target` may stand in for the arrays of the inputs and the output.

    `inputs` are those that the operands come from, if not all.
    """
    operands = operands or [tensor.array for tensor in op.inputs]
    constants = [tensor.array for tensor in inputs or op.inputs if tensor.is_constant]
    are_constant = [any(np.may_share_memory(x, known) for known in constants) for x in operands]
    target = op.output.array if target is None else target
    target, *operands = (x.view(np.uint8) if x.dtype == bool else x for x in (target, *operands))
    target, *operands = join_short_rows(recorder, target, operands, are_constant, function.cost)
    recorder.map(function, target, operands, parameters)


def tabulate(op: Node, context: Context, function: Callable[[np.ndarray], np.ndarray]) -> Native:
    """Any function of an 8- or 16-bit input, as the arguments of `launch_map`.

    `function` gets every stored value as int64. Its results are clamped to the output's type.
    """
    dtype, output = op.inputs[0].dtype, op.output.dtype

    def build() -> np.ndarray:
        patterns = np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}")
        with np.errstate(all="ignore"):
            results = function(patterns.view(dtype).astype(np.int64))
            if output.kind in "iu":
                results = np.clip(results, np.iinfo(output).min, np.iinfo(output).max)
            return aligned(results, output)

    return LookUp(f"u{output.itemsize}"), context.remember(op, "table", build)


def clamped(op: Node, function: Binary, activation: str) -> Binary:
    """With its fused activation. Plain integers wrap first."""
    low, high = stored_range(op.output, activation)
    return function if activation == "NONE" else lambda x, y: np.clip(function(x, y), low, high)


def sum_ratios(op: Node, shift: int, power: int = 1) -> list[float]:
    """The result's ratio, then each operand's.

    Operands get `shift` fraction bits and move to twice the largest scale among them.
    """
    common = 2 * max(tensor.scale for tensor in op.inputs) or 1.0  # zeros may have the scale 0
    result = (common / 2**shift) ** power / op.output.scale
    return [result, *(tensor.scale / common for tensor in op.inputs)]
