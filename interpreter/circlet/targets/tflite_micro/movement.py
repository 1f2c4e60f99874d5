"""Operators that move values, and those for state and control flow."""

from math import prod

from circlet.model import Shape, Subgraph
from circlet.targets.checks import (
    KEEPS_TYPE,
    NO_ACTIVATION,
    NO_RESCALING,
    ONE_GRID,
    RESHAPE,
    constant,
    operand,
    ranks,
    rescales,
    stored_values,
    symmetric,
    takes,
)
from circlet.targets.forms import OUTPUT, Form
from circlet.targets.rules import Rule, Table, departs, each, refuses, when
from circlet.targets.tflite_micro.tensors import FIXED_SIZES, as_int32

_PLAIN_SLICE = "give int32 bounds for every axis, and reshape apart"
_NARROW = "store axes, sizes and bounds as int32"


def _sliced_shape(op: Form) -> Shape | None:
    """As STRIDED_SLICE works it out: by axis, without the ellipsis, new axes and `offset`."""
    if op[1].size < op[0].rank:
        return None
    lengths = []
    for axis, size in enumerate(op[0].shape):
        begin, end, stride = (as_int32(op[at])[axis] for at in (1, 2, 3))
        if not stride:
            return None
        is_open = [op.option(mask) >> axis & 1 for mask in ("begin_mask", "end_mask")]
        part = slice(None if is_open[0] else begin, None if is_open[1] else end, stride)
        if not op.option("shrink_axis_mask") >> axis & 1:
            lengths.append(len(range(size)[part]))
    return tuple(lengths)


def _slices_otherwise(op: Form) -> bool:
    is_known = all(op[at].is_constant for at in (1, 2, 3))
    return is_known and _sliced_shape(op) != op.output.shape


def _pads_otherwise(op: Form) -> bool:
    amounts = as_int32(op[1])
    sizes = zip(op[0].shape, amounts[::2], amounts[1::2], strict=False)
    return op[1].is_constant and tuple(map(sum, sizes)) != op.output.shape


def _misreads(*positions: int) -> Rule:
    return departs(
        lambda op: any(op[at].type == "int64" and op[at].size > 1 for at in positions),
        "reads int64 as int32",
        _NARROW,
    )


def _has_gap(op: Form) -> bool:
    axes = sorted(op[1].values % max(op[0].rank, 1))
    return bool(axes) and axes[-1] - axes[0] + 1 != len(axes)


def _sizes(graph: Subgraph, indices: tuple[int, ...]) -> list[int]:
    return [prod(graph.tensors[index].shape) for index in indices]


def _changes_sizes(op: Form) -> bool:
    """Operands are copied to and from a callee. A loop's condition has results of its own."""
    is_loop = op.name == "WHILE"
    sources, results = (
        [each.size for each in own] for own in (op.inputs[not is_loop :], op.outputs)
    )
    return any(_sizes(each, each.inputs) != sources for each in op.callees) or any(
        _sizes(each, each.outputs) != results for each in op.callees[is_loop:]
    )


_WIDE = "float32 int8 int16 int32"
_FLOAT_OR_INT8 = takes("float32 int8"), KEEPS_TYPE
_BLOCKS = (
    *_FLOAT_OR_INT8,
    ranks(3, 4, 0, OUTPUT),
    _misreads(2),
    refuses(lambda op: op[1].type == "int64" and op[1].size > 1, "with int64 blocks", _NARROW),
)
_KEEPS_SIZE = refuses(
    lambda op: op[0].size != op.output.size, "to a shape that the file does not give", FIXED_SIZES
)
_INDICES = operand(1, "indices", "int32")

TABLE: Table = {
    **each("BROADCAST_ARGS CALL_ONCE VAR_HANDLE"),
    **each(
        "ASSIGN_VARIABLE READ_VARIABLE",
        refuses(
            lambda op: op[0].type != "resource",
            "without a VAR_HANDLE",
            "export the model again",
        ),
    ),
    **each("IF WHILE", refuses(_changes_sizes, "with shapes that change", FIXED_SIZES)),
    "RESHAPE": (KEEPS_TYPE, _KEEPS_SIZE),
    "SQUEEZE": (KEEPS_TYPE, _KEEPS_SIZE, ranks(0, 8)),
    **each("DEPTH_TO_SPACE SPACE_TO_DEPTH", *_FLOAT_OR_INT8),
    "SHAPE": (operand(OUTPUT, "results", "int32"),),
    "EXPAND_DIMS": (
        *(takes("float32 int8 int16"), constant("axes", 1)),
        *(operand(1, "axes", "int32"), ranks(0, 1, 1)),
    ),
    "BROADCAST_TO": (constant("shapes", 1), ranks(0, 5, OUTPUT)),
    "FILL": (takes("float32 int8 int32", 1), constant("shapes", 0), ranks(0, 0, 1)),
    "ZEROS_LIKE": (takes("float32 int8 int32 int64"),),
    "CONCATENATION": (
        *(takes(f"{_WIDE} int64 bool"), NO_ACTIVATION, symmetric(*range(10), OUTPUT)),
        *(when("int8", NO_RESCALING), when("int16", stored_values()), ranks(0, 6)),
        refuses(lambda op: len(op.inputs) > 10, "with more than 10 inputs", "join them in steps"),
    ),
    "PACK": (takes(f"{_WIDE} int64"),),
    "UNPACK": (takes(_WIDE),),
    "SPLIT": (takes(_WIDE, 1), constant("axes", 0)),
    "SPLIT_V": (takes(_WIDE), constant("axes", 2)),
    "SLICE": (
        takes(f"{_WIDE} bool"),
        ranks(0, 5),
        departs(
            lambda op: op[1].type != op[2].type, "reads its sizes in the type of its begin", _NARROW
        ),
    ),
    "STRIDED_SLICE": (
        *(takes(f"{_WIDE} bool"), ranks(0, 4), constant("bounds", 1, 2, 3)),
        refuses(
            _slices_otherwise,
            "with an ellipsis, new axes, an offset, int64 or a stale shape",
            _PLAIN_SLICE,
        ),
        _misreads(1, 2, 3),
        departs(lambda op: op.option("offset"), "does not honour `offset`", _PLAIN_SLICE),
    ),
    "DYNAMIC_UPDATE_SLICE": (takes(_WIDE), ranks(1, 6)),
    "GATHER": (takes("float32 int8"), _INDICES),
    "GATHER_ND": (
        *(takes("float32 int8"), _INDICES),
        refuses(lambda op: op[1].shape[-1] > 5, "with indices of over 5 axes", RESHAPE),
    ),
    **each(
        "PAD PADV2",
        *(takes(_WIDE), ranks(0, 5), constant("paddings", 1)),
        *(refuses(_pads_otherwise, "with int64 paddings or a stale shape", _NARROW), _misreads(1)),
        when(
            "int16",
            departs(
                lambda op: op.output.zero_point and not op[2],
                "pads int16 with 0, not with the zero point",
                "quantise int16 symmetrically",
            ),
        ),
        when(
            "int8",
            refuses(lambda op: op[2] and rescales(op, 2), "that rescales its value", ONE_GRID),
        ),
    ),
    "MIRROR_PAD": _FLOAT_OR_INT8,
    "TRANSPOSE": (
        *(takes("float32 int8 int16"), ranks(0, 5), constant("axes", 1)),
        refuses(
            lambda op: min(as_int32(op[1]), default=0) < 0, "with negative axes", "count from 0"
        ),
        _misreads(1),
    ),
    "REVERSE_V2": (
        *(takes(f"{_WIDE} uint8 int64 bool"), operand(1, "axes", "int32"), ranks(1, 1, 1)),
        ranks(1, 6),
        departs(
            lambda op: not op[1].is_constant and op[1].size > 1,
            "fails on axes that are not neighbours",
            "reverse them one by one",
        ),
        refuses(_has_gap, "of axes that are not neighbours", "reverse them one by one"),
    ),
    "BATCH_TO_SPACE_ND": _BLOCKS,
    "SPACE_TO_BATCH_ND": (
        *_BLOCKS,
        departs(
            lambda op: op.output.size > op[0].size,
            "never sets its padding value, and takes what the arena holds",
            "put a PAD before it",
        ),
    ),
}
