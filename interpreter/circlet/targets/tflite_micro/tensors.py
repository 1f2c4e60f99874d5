"""What tflite-micro asks of every operator's tensors: above all, the shapes that the file says."""

from math import prod

from circlet.model.element_types import stored_bytes
from circlet.targets.checks import RESHAPE
from circlet.targets.forms import Form, Operand
from circlet.targets.rules import Finding, Rule, departs, garbles, garbling, lacking, refuses

FIXED_SIZES = "export with all input sizes fixed, and unroll loops"
# Their kernels correct the output's declared shape. All others trust it.
RESHAPERS = (
    "DEPTH_TO_SPACE",
    "EMBEDDING_LOOKUP",
    "GATHER",
    "GATHER_ND",
    "L2_POOL_2D",
    "SPACE_TO_DEPTH",
)
_SHAPE_CHECKERS = """
    BATCH_MATMUL BROADCAST_TO CEIL CUMSUM EXP EXPAND_DIMS FILL LOG_SOFTMAX ROUND SVDF
    UNIDIRECTIONAL_SEQUENCE_LSTM
"""
# The operands that decide a shape, where the kernel does not ask for constants.
_SHAPE_OPERANDS: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("ARG_MAX", "ARG_MIN", "MIRROR_PAD", "SPLIT_V"), (1,)),
    **dict.fromkeys(("MEAN", "REDUCE_ALL", "REDUCE_MAX", "REDUCE_MIN", "SUM"), (1,)),
    **dict.fromkeys(("BATCH_TO_SPACE_ND", "SLICE", "SPACE_TO_BATCH_ND"), (1, 2)),
    "TRANSPOSE_CONV": (0,),
}
# They never make a RuntimeShape, which holds six axes under TF_LITE_STATIC_MEMORY.
_ANY_RANK = """
    ABS ASSIGN_VARIABLE COS GATHER GATHER_ND IF LOG LOGICAL_NOT LOGISTIC MEAN MIRROR_PAD PACK
    READ_VARIABLE REDUCE_ALL REDUCE_MAX REDUCE_MIN RESHAPE RSQRT SHAPE SIN SPLIT SPLIT_V SQRT SQUARE
    SQUEEZE SUM UNPACK WHILE
"""


def has_scales(operand: Operand) -> bool:
    """Scales count even where they are 0, but not without zero points."""
    return bool(len(operand.spec.raw.scales) and len(operand.spec.raw.zero_points))


def as_int32(operand: Operand) -> list[int]:
    """A constant, for the kernels that read it as int32 whatever its type."""
    return list(map(int, operand.values.view("<i4")[: operand.size]))


def exceeds_static_rank(op: Form) -> bool:
    return any(each.rank > 6 for each in op.operands) and op.name not in _ANY_RANK.split()


def has_dynamic_shape(op: Form) -> bool:
    """Whether data decides its output's shape, and the converter could not tell it either."""
    deciders = _SHAPE_OPERANDS.get(op.name, ())
    if op.name == "SLICE" and -1 not in op[2].values:
        deciders = (2,)
    is_open = any(-1 in each.spec.shape_signature or not each.rank for each in op.outputs)
    is_computed = not all(op[at].is_constant for at in deciders)
    return is_computed and is_open and op.output.right_shape is None


def _is_compressed(operand: Operand) -> bool:
    spec = operand.spec
    if not spec.stored or spec.raw.sparsity or spec.dtype == object:
        return False
    return spec.stored.size < stored_bytes(spec.type, operand.size)


def _is_stale(operand: Operand) -> bool:
    return operand.right_shape is not None and prod(operand.right_shape) != operand.size


def _stale_shape(op: Form) -> Finding | None:
    """Only where it begins."""
    for each in () if any(map(_is_stale, op.inputs)) else filter(_is_stale, op.outputs):
        shapes = f"of {list(each.right_shape or ())}, where the file says {list(each.shape)}"
        outcome = lacking if op.name in _SHAPE_CHECKERS.split() else garbling
        return outcome(f"{op.name} with an output {shapes}", FIXED_SIZES)
    return None


def _unreachable_bound(op: Form) -> Finding | None:
    bound = {"RELU": 0, "RELU6": 6, "RELU_N1_TO_1": 1}.get(op.activation)
    if bound is None or op.output.type not in ("int8", "int16") or bound < 2**31 * op.output.scale:
        return None
    outcome = garbling if op.name.endswith("POOL_2D") else lacking  # pooling drops the error
    return outcome(f"{op.name} with an activation's bound beyond 2^31 steps", "use a larger scale")


RULES = (
    Rule(_unreachable_bound),
    Rule(_stale_shape),
    garbles(has_dynamic_shape, "with a shape that data decides", FIXED_SIZES),
    refuses(
        lambda op: any(0 in each.shape and each.rank > 1 for each in op.outputs),
        "with an empty output",
        "export without empty tensors",
    ),
    departs(exceeds_static_rank, "aborts above rank 6 in firmware, though not on a host", RESHAPE),
    refuses(
        lambda op: any(each.type in ("int2", "uint4") for each in op.operands),
        "on int2 or uint4",
        "use int4 or int8",
    ),
    refuses(
        lambda op: op.operator.custom_options and not op.operator.is_custom,
        "with custom options",
        "export the model again",
    ),
    garbles(
        lambda op: any(map(_is_compressed, op.inputs)),
        "with compressed weights",
        "build with USE_TFLM_COMPRESSION, or compress with TFLM_DECODE operators",
    ),
    garbles(
        lambda op: any(each.spec.raw.sparsity for each in op.inputs),
        "with sparse weights",
        "export without sparsity",
    ),
    departs(
        lambda op: any(each.scale_count and not has_scales(each) for each in op.operands),
        "ignores scales that come by block, or without zero points",
        "quantise by tensor or channel, and store the zero points",
    ),
)
