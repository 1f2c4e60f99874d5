"""Plans a product of float rows with narrow weights as calls of the NarrowProduct routine."""

import math
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from circlet.kernels.linear.layer import Coding, Scaling, Weights
from circlet.native.codegen.backends import instruction_set
from circlet.native.memory import aligned_zeros
from circlet.native.routine import Call
from circlet.native.routines.hybrid import QuantizeRows
from circlet.native.routines.narrow_product import STRETCH, Fields, NarrowProduct
from circlet.native.routines.repeated import repeat
from circlet.runtime import Node, Recorder

_CHUNK_BYTES = 128 << 10  # of operands that stay cached while all the weights pass


class _Form(NamedTuple):
    """No shape decides it, so a decoder's long and short steps share their packed weights."""

    fields: Fields
    columns: int
    most_rows: int

    @property
    def width(self) -> int:
        """The channels in a block."""
        return self.columns * instruction_set().code.lanes


class _Packed(NamedTuple):
    """As in the routine's record, each with a first axis of batches."""

    weights: np.ndarray
    scales: np.ndarray
    zeros: np.ndarray
    constants: np.ndarray


def multiply_narrow(
    op: Node,
    recorder: Recorder,
    source: np.ndarray,
    target: np.ndarray,
    weights: Weights,
    scaling: Scaling,
) -> None:
    """Like `multiply`, for a float32 source that is not empty and weights that have a coding."""
    coding, batches = cast(Coding, weights.coding), math.prod(source.shape[:-2])
    form, rows = _choose_form(weights, coding), source.shape[-2]
    pack = partial(_pack, weights, coding, scaling, form, batches)
    packed = _Packed(*recorder.derive(op, (weights.key, form), weights.tensors, pack))
    source = source.reshape(batches * rows, -1, copy=False)
    target = target.reshape(batches * rows, target.shape[-1], copy=False)
    operands, parameters = _operands(recorder, source, coding, form.fields)
    routine = NarrowProduct(
        form.fields,
        math.ceil(rows / math.ceil(rows / form.most_rows)),
        form.columns,
        scaling.epilogue._replace(has_residual=scaling.residual is not None),
        is_ragged=target.shape[1] % form.width != 0,
        scale_dtype=packed.scales.dtype.name,
        is_blockwise=coding.grid == "stretch",
    )
    recorder.launch(_call(routine, operands, parameters, target, packed, scaling))


def _call(
    routine: NarrowProduct,
    operands: np.ndarray,
    parameters: np.ndarray,
    target: np.ndarray,
    packed: _Packed,
    scaling: Scaling,
) -> Call:
    """The rows of `operands`, `parameters` and `target` are those of each batch in turn."""
    batches, blocks, words, _ = packed.weights.shape
    rows, groups = len(target) // batches, packed.scales.shape[2]
    chunk = max(_CHUNK_BYTES // operands[0].nbytes // routine.rows, 1) * routine.rows
    by_row = {"operands": operands, "parameters": parameters, "target": target}
    by_batch = packed._asdict()
    record = NarrowProduct.Record(
        **by_row,
        **by_batch,
        operand_stride=operands.strides[0],
        row_count=rows,
        chunk=chunk,
        group_count=groups,
        group_words=words // groups,
        limits=scaling.limits,
        block_count=blocks,
        channel_count=target.shape[1],
        target_stride=target.strides[0],
        residual=None if scaling.residual is None else scaling.residual.array,
    )
    cost = (rows + 2) * blocks * words * routine.columns * routine.fields.per_element
    strides = {name: rows * array.strides[0] for name, array in by_row.items()}
    strides |= {name: array.strides[0] for name, array in by_batch.items()}
    return repeat(Call(routine, record, math.ceil(rows / chunk) * blocks, cost), batches, **strides)


def _choose_form(weights: Weights, coding: Coding) -> _Form:
    code, bits = instruction_set().code, coding.bits
    offset, columns = 1 << (bits - 1) if weights.dtype.kind == "i" else 0, code.registers // 8
    if coding.grid is None:  # tall tiles spread the cost of making the weights real
        return _Form(Fields(bits, "float32", offset), 2, 4 + columns)
    if code.dot_dtype == "int8" and bits == 8:  # both sides are signed
        offset = 0
    takes_bytes = code.dot_dtype or (code.has_byte_pairs and bits < 8)
    most_rows = 6 if code.dot_dtype and bits == 8 and coding.grid != "stretch" else 4
    return _Form(Fields(bits, "int8" if takes_bytes else "int16", offset), columns, most_rows)


def _operands(
    recorder: Recorder, source: np.ndarray, coding: Coding, fields: Fields
) -> tuple[np.ndarray, np.ndarray]:
    """The rows as the routine reads them, and their parameters."""
    rows, depth = source.shape
    stretches = math.ceil(depth / STRETCH)
    if coding.grid is None and depth % STRETCH == 0:
        return source, source
    operands = recorder.scratch((rows, stretches * STRETCH), fields.operand)
    if coding.grid is None:
        recorder.copy(operands[:, :depth], source)
        recorder.copy(operands[:, depth:], np.zeros((), np.float32))
        return operands, operands
    count = 2 * stretches if coding.grid == "stretch" else 3
    parameters = recorder.scratch((rows, count), np.int32)
    record = QuantizeRows.Record(source, source.strides[0], depth, operands, parameters)
    recorder.launch(Call(QuantizeRows(fields, coding.grid), record, rows, 60 * rows + source.size))
    return operands, parameters


def _pack(weights: Weights, coding: Coding, scaling: Scaling, form: _Form, batches: int) -> _Packed:
    code, fields, count, width = instruction_set().code, form.fields, weights.shape[0], form.width

    def by_lane(rows: np.ndarray, dtype: type) -> np.ndarray:
        return _channels_last(rows.reshape(batches, count // batches, -1), width, dtype)

    words = by_lane(_stored_bytes(weights, coding).view(np.uint32), np.uint32)
    # Flipping the top bit of a signed field adds the offset.
    words ^= sum(fields.offset << shift for shift in range(0, 32, fields.bits))
    scales = by_lane(coding.scales, np.float32)
    if coding.grid == "stretch" and code.converts_halves:
        with np.errstate(over="ignore"):
            halves = by_lane(coding.scales, np.float16)
        scales = halves if np.array_equal(halves, scales) else scales
    if coding.grid is None:
        zeros = by_lane(coding.zero_points + fields.offset, np.float32)
    elif coding.grid == "asymmetric":
        zeros = by_lane(weights.values().sum((1, 2, 3), dtype=np.int32), np.int32)
    else:
        zeros = aligned_zeros((*words.shape[:2], 1, width), np.int32)
    channels = by_lane(np.arange(count), np.int64).reshape(-1, code.lanes)
    constants = scaling.constants(channels, weights.folded_bias(0))
    return _Packed(words, scales, zeros, constants.reshape(batches, -1))


def _stored_bytes(weights: Weights, coding: Coding) -> np.ndarray:
    """Each channel in whole stretches, lowest bits first. Where they can be, the file's own."""
    channels, depth = weights.shape[0], weights.shape[3]
    if coding.packed is not None and depth % STRETCH == 0:
        return coding.packed.reshape(channels, -1)
    values = weights.values().reshape(channels, depth).view(np.uint8)
    if depth % STRETCH:
        values = np.pad(values, ((0, 0), (0, -depth % STRETCH)))
    if coding.bits == 8:
        return np.ascontiguousarray(values)
    step, mask = 8 // coding.bits, (1 << coding.bits) - 1
    fields = [(values[:, place::step] & mask) << (place * coding.bits) for place in range(step)]
    return np.ascontiguousarray(np.bitwise_or.reduce(fields))


def _channels_last(rows: np.ndarray, width: int, dtype: type) -> np.ndarray:
    """[batch, channel, value] as [batch, block of channels, value, channel], padded with zeros."""
    batches, channels, length = rows.shape
    whole, rest = divmod(channels, width)
    packed = aligned_zeros((batches, whole + (rest > 0), length, width), dtype)
    packed[:, :whole] = rows[:, : whole * width].reshape(batches, whole, width, length).mT
    if rest:
        packed[:, whole, :, :rest] = rows[:, -rest:].mT
    return packed
