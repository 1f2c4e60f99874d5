"""The loop that all element-wise routines share, with broadcasting."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from circlet.budget import Budget
from circlet.native.codegen.backends.portable import Code
from circlet.native.codegen.values import Pointer, Value
from circlet.native.memory import grid_offsets, merge_axes
from circlet.native.routine import Address, Call, Routine
from circlet.native.variant import Variant

_PIECE = 8192  # elements in an item, at most


class Function(Variant):
    """What `Map` applies."""

    cost = 2  # rough vector instructions for each vector

    def lanes(self, code: Code) -> int:
        return code.lanes

    def prepare(self, code: Code, parameters: Pointer) -> Callable[..., Value]:
        """Load what is constant, and give the function from operands to result."""
        raise NotImplementedError


class Map(Routine):
    """An item is a piece: a stretch in which each operand is contiguous or one repeated value."""

    function: Function
    dtypes: tuple[str, ...]  # of the target, then of each operand
    is_repeated: tuple[bool, ...]  # for each operand

    class Record(NamedTuple):
        pieces: Address  # int32: length, then the offset in elements of each array
        parameters: Address
        target: Address
        first: Address
        second: Address = None
        third: Address = None
        fourth: Address = None

    def emit(self, code: Code, record: Record, begin: Value, end: Value) -> None:
        lanes = self.function.lanes(code)
        function = self.function.prepare(code, record.parameters)
        with code.loop(begin, end) as item:
            piece = record.pieces.of(np.int32) + item * (1 + len(self.dtypes))
            target, *operands = (
                record[2 + i].of(dtype) + piece[1 + i] for i, dtype in enumerate(self.dtypes)
            )
            repeated = {
                position: operand.load().spread(lanes)
                for position, operand in enumerate(operands)
                if self.is_repeated[position]
            }

            def apply(start: Value, count: Value | None) -> None:
                values = [
                    repeated[i] if i in repeated else code.load(operand + start, lanes, count)
                    for i, operand in enumerate(operands)
                ]
                code.store(target + start, function(*values), count)

            code.sweep(piece[0].to(np.int64), lanes, apply)


def map_call(
    budget: Budget,
    function: Function,
    target: np.ndarray,
    operands: Sequence[np.ndarray],
    parameters: np.ndarray | None = None,
) -> Call:
    """target = function(*operands), for contiguous arrays that broadcast to the target."""
    arrays = [target, *operands]
    strides = [
        tuple(stride // array.itemsize for stride in np.broadcast_to(array, target.shape).strides)
        for array in arrays
    ]
    counts, steps = merge_axes(target.shape, *strides)
    if not counts:
        counts, steps = [1], [[1] for _ in arrays]
    starts = np.arange(0, counts[-1], _PIECE)
    grid = (*counts[:-1], len(starts))
    offsets = [grid_offsets(budget, grid, (*step[:-1], step[-1] * _PIECE)) for step in steps]
    lengths = np.resize(np.minimum(counts[-1] - starts, _PIECE), len(offsets[0]))
    pieces = np.stack([lengths, *offsets], 1).astype(np.int32)
    routine = Map(
        function,
        tuple(array.dtype.name for array in arrays),
        tuple(step[-1] == 0 for step in steps[1:]),
    )
    record = Map.Record(pieces, parameters, *arrays)
    return Call(routine, record, len(pieces), target.size // 16 * function.cost)
