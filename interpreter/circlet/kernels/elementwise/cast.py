"""CAST and BITCAST. Both ignore quantisation."""

import numpy as np

from circlet.kernels.checks import require, require_type
from circlet.kernels.element_types import COMPLEX, FIXED_SIZE, NUMBERS
from circlet.kernels.elementwise.complex_parts import launch_parts, parts_of
from circlet.kernels.elementwise.mapping import (
    execute_kernel_map,
    formula_of,
    launch_map,
)
from circlet.kernels.elementwise.terms import (
    cast,
    clamped,
    loaded,
    plain,
    rounded,
)
from circlet.model.element_types import PACKED_BITS, integer_range, stored_bytes
from circlet.native.routines.expression import Argument, Term, compose, scalar
from circlet.runtime import Context, Node, Recorder, Tensor, register

_WHOLE_BYTES = (*NUMBERS, "bool", *COMPLEX)


def configure_kernel_cast(op: Node, context: Context) -> None:
    source, output = op.inputs[0], op.output
    require_type(output, FIXED_SIZE)
    output.shape = source.shape
    if source.type == output.type:
        context.alias(output, source)
    elif source.type not in COMPLEX and output.type not in COMPLEX:
        op.formula = formula_of(op, lambda x: _converted(x, source, output))


def execute_kernel_cast(op: Node, recorder: Recorder) -> None:
    source, output = op.inputs[0], op.output
    if source.type == output.type:
        recorder.copy(output.array, source.array)
    elif op.formula:
        execute_kernel_map(op, recorder)
    elif output.type not in COMPLEX:
        formula = compose(rounded(_converted(0, source, output), output), 1)
        launch_map(recorder, formula, output.array, parts_of(recorder, [source])[:1])
    elif source.type in COMPLEX:
        terms = [cast(part, output.array.real.dtype) for part in range(2)]
        launch_parts(recorder, terms, output, parts_of(recorder, [source]))
    else:
        dtype = output.array.real.dtype
        launch_parts(
            recorder, [cast(loaded(source, 0), dtype), scalar(0, dtype)], output, [source.array]
        )


def configure_kernel_bitcast(op: Node, context: Context) -> None:
    source, output = op.inputs[0], op.output
    require_type(output, _WHOLE_BYTES)
    width, new_width = (stored_bytes(tensor.type, 1) for tensor in (source, output))
    if width >= new_width:
        output.shape = (*source.shape, width // new_width) if width > new_width else source.shape
    else:
        require(
            source.shape[-1:] == (new_width // width,),
            f"{source} has shape {list(source.shape)}, expected a last axis of "
            f"{new_width // width} to make one {output.type}",
        )
        output.shape = source.shape[:-1]
    if _keeps_bytes(op):
        context.alias(output, source)


def execute_kernel_bitcast(op: Node, recorder: Recorder) -> None:
    source, output = op.inputs[0], op.output
    bits, target = source.array.reshape(-1), output.array.reshape(-1)
    half = scalar(16, np.uint32)
    if source.type == "bfloat16":
        words, bits = bits.view(np.uint32), recorder.scratch(bits.shape, np.uint16)
        launch_map(
            recorder, compose(cast(plain("right_shift", 0, half), np.uint16), 1), bits, [words]
        )
    if output.type == "bfloat16":
        widen = compose(plain("left_shift", cast(0, np.uint32), half), 1)
        launch_map(recorder, widen, target.view(np.uint32), [bits.view(np.uint16)])
    elif output.type == "bool":
        launch_map(recorder, compose(cast(0, bool), 1), target, [bits.view(np.uint8)])
    else:
        recorder.copy(target.view(np.uint8), bits.view(np.uint8))


def _converted(value: Argument, source: Tensor, output: Tensor) -> Term:
    """Still to be `rounded`, if the output is a narrow float."""
    if output.type not in PACKED_BITS:
        return cast(value, np.float64 if output.type == "float16" else output.dtype)
    (low, high), dtype = integer_range(output.type), output.dtype
    if source.dtype.kind in "fc":
        return clamped(cast(value, dtype), low, high, dtype)
    above = plain("subtract", cast(value, dtype), scalar(low, dtype))
    return plain("add", plain("bitwise_and", above, scalar(high - low, dtype)), scalar(low, dtype))


def _keeps_bytes(op: Node) -> bool:
    """bfloat16 is held as float32, and a bool must be 0 or 1."""
    return op.inputs[0].type != "bfloat16" and op.output.type not in ("bfloat16", "bool")


register("CAST", configure_kernel_cast, execute_kernel_cast, types=FIXED_SIZE)
register("BITCAST", configure_kernel_bitcast, execute_kernel_bitcast, types=_WHOLE_BYTES)
