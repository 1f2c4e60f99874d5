"""TFLM_DECODE: constants that tflite-micro's tool compressed. They are expanded once, at load.

Each output has two inputs: its packed bits, and a header of 16 bytes with the values after it.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from circlet.errors import DeclarationError, UnsupportedError
from circlet.kernels.checks import require, require_type
from circlet.model import TensorSpec
from circlet.model.lookup_tables import (
    TABLE_TYPES,
    LookupTables,
    check_tables,
    look_up,
    stored_values,
)
from circlet.runtime import Context, Node, Recorder, Tensor, register
from circlet.runtime.registry import MANY

_HEADER = 16
_LOOKUP, _HUFFMAN, _PRUNED = range(3)
_NO_AXIS = 15


def configure_kernel_decode(op: Node, context: Context) -> None:
    if len(op.inputs) != 2 * len(op.outputs):
        raise DeclarationError(f"it has {len(op.inputs)} inputs, expected two for each output")
    for tensor in op.inputs:
        if not tensor.is_constant or tensor.dtype.hasobject:
            raise DeclarationError(f"{tensor} must be constant bytes")
    contents = [tensor.array.reshape(-1).view(np.uint8).data for tensor in op.inputs]
    op.prepared = list(map(_decoder, op.outputs, contents[::2], contents[1::2]))


def execute_kernel_decode(op: Node, recorder: Recorder) -> None:
    decoders = op.prepared
    if len(decoders) == 1:
        recorder.compute(op, decoders[0], [])
    else:
        recorder.compute(op, lambda: [decode() for decode in decoders], [])


def _decoder(output: Tensor, bits: memoryview, ancillary: memoryview) -> Callable[[], np.ndarray]:
    require_type(output, TABLE_TYPES)
    require(len(ancillary) >= _HEADER, f"the header of {output} has only {len(ancillary)} bytes")
    method, version, _, _, method_version, parameters, length = ancillary[:7]
    if method not in (_LOOKUP, _PRUNED):
        name = "Huffman coding" if method == _HUFFMAN else f"method {method}"
        raise UnsupportedError(f"{output} is compressed by {name}; use the model from before that")
    if (version, method_version) != (1, 1):
        raise UnsupportedError(f"{output} has the versions {version} and {method_version}, not 1")
    output.shape, values = output.spec.shape, ancillary[_HEADER:]
    if method == _PRUNED:
        return partial(_unpruned, output.spec, bits, values)
    axis = _table_axis(output, parameters >> 4, len(values) // output.dtype.itemsize, length)
    tables = LookupTables(values, parameters & 7, axis, length)
    check_tables(tables, bits, output.type, output.shape)
    return partial(look_up, tables, bits, output.type, output.shape)


def _table_axis(output: Tensor, stated: int, value_count: int, length: int) -> int | None:
    """The first tools always stated 0, and made a table for each of the tensor's scales."""
    if stated:
        return None if stated == _NO_AXIS else stated
    is_by_channel = output.is_quantized and not output.quantization.is_per_tensor
    implied = output.quantization.axis if is_by_channel else None
    count = 1 if implied is None else output.shape[implied]
    fits_first_axis = output.rank and value_count == output.shape[0] * length
    return 0 if fits_first_axis and value_count != count * length else implied


def _unpruned(spec: TensorSpec, bits: memoryview, values: memoryview) -> np.ndarray:
    """A bit for each element says whether it is the next stored value, or else a real zero."""
    result = np.zeros(spec.shape, spec.dtype)
    require(8 * len(bits) >= result.size, f"{len(bits)} bytes cannot mark {result.size} values")
    is_kept = np.unpackbits(np.frombuffer(bits, np.uint8), count=result.size).view(bool)
    count = int(np.count_nonzero(is_kept))
    needed = count * result.itemsize
    require(len(values) >= needed, f"the values take {needed} bytes, but there are {len(values)}")
    if spec.quantization:
        result[...] = spec.quantization.broadcast(spec.shape)[1]
    result.reshape(-1)[is_kept] = stored_values(values, spec.type, count)
    return result


register(
    "TFLM_DECODE",
    configure_kernel_decode,
    execute_kernel_decode,
    types=TABLE_TYPES,
    typed_by=None,
    inputs=(2, MANY),
    outputs=(1, MANY),
)
