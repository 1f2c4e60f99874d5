"""CAST and BITCAST. Both ignore quantisation."""

import numpy as np

from circlet.kernels.checks import require, require_type
from circlet.kernels.element_types import COMPLEX, FIXED_SIZE, INDICES, NUMBERS, QUANTIZED
from circlet.kernels.elementwise.mapping import launch_or_compute
from circlet.model.element_types import PACKED_BITS, integer_range, stored_bytes
from circlet.native.routines.plain_functions import Cast
from circlet.runtime import Context, Node, Recorder, Tensor, register

_NATIVE = (*QUANTIZED, *INDICES, "float32")
_WHOLE_BYTES = (*NUMBERS, "bool", *COMPLEX)


def configure_kernel_cast(op: Node, context: Context) -> None:
    source, output = op.inputs[0], op.output
    require_type(output, FIXED_SIZE)
    output.shape = source.shape
    if source.type == output.type:
        context.alias(output, source)
    elif source.type in (*_NATIVE, "bool") and output.type in _NATIVE and not source.is_constant:
        op.prepared = Cast(output.type), None


def execute_kernel_cast(op: Node, recorder: Recorder) -> None:
    source, output = op.inputs[0], op.output
    if source.type == output.type:
        recorder.copy(output.array, source.array)
    else:
        launch_or_compute(op, recorder, lambda values: _cast(values, output))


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
    if _keeps_bytes(op):
        recorder.copy(*(tensor.array.reshape(-1).view(np.uint8) for tensor in (output, source)))
    else:
        recorder.compute(op, lambda values: _from_bits(_bits(values, source), output))


def _cast(values: np.ndarray, output: Tensor) -> np.ndarray:
    if values.dtype.kind == "c" and output.dtype.kind != "c":
        values = values.real
    if values.dtype.kind == "f" and output.dtype.kind in "iu":
        return _saturate(values.astype(np.float64), output)
    if output.type in PACKED_BITS:
        low, high = integer_range(output.type)
        return (values.astype(np.int64) - low) % (high + 1 - low) + low
    return values.astype(output.dtype)


def _saturate(real: np.ndarray, output: Tensor) -> np.ndarray:
    """NaN becomes the highest value, as in LiteRT."""
    low, high = integer_range(output.type)
    fits = real < float(high + 1)
    truncated = np.where(fits, np.maximum(real, float(low)), 0).astype(output.dtype)
    return np.where(fits, truncated, output.dtype.type(high))


def _keeps_bytes(op: Node) -> bool:
    """bfloat16 is held as float32, and a bool must be 0 or 1."""
    return op.inputs[0].type != "bfloat16" and op.output.type not in ("bfloat16", "bool")


def _bits(values: np.ndarray, source: Tensor) -> np.ndarray:
    flat = values.reshape(-1)
    return (flat.view(np.uint32) >> 16).astype(np.uint16) if source.type == "bfloat16" else flat


def _from_bits(bits: np.ndarray, output: Tensor) -> np.ndarray:
    if output.type == "bfloat16":
        bits = bits.view(np.uint16).astype(np.uint32) << 16
    return bits.view(np.uint8 if output.type == "bool" else output.dtype).reshape(output.shape)


register("CAST", configure_kernel_cast, execute_kernel_cast, types=FIXED_SIZE)
register("BITCAST", configure_kernel_bitcast, execute_kernel_bitcast, types=_WHOLE_BYTES)
