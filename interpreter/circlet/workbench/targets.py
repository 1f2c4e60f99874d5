"""The operators that other runtimes have. One that is listed need not take every type."""

from collections.abc import Iterator
from typing import NamedTuple

from circlet.errors import InputError
from circlet.model import ABSENT, Model, Operator, Subgraph

_EVERYWHERE = """
    ABS ADD ARG_MAX AVERAGE_POOL_2D BATCH_TO_SPACE_ND CAST CONCATENATION CONV_2D COS
    DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE DIV ELU EQUAL EXP EXPAND_DIMS FILL FLOOR FLOOR_DIV
    FLOOR_MOD FULLY_CONNECTED GATHER GREATER GREATER_EQUAL L2_NORMALIZATION L2_POOL_2D LEAKY_RELU
    LESS LESS_EQUAL LOG LOGICAL_AND LOGICAL_NOT LOGICAL_OR LOGISTIC LOG_SOFTMAX MAXIMUM MAX_POOL_2D
    MEAN MINIMUM MIRROR_PAD MUL NEG NOT_EQUAL PACK PAD PADV2 PRELU QUANTIZE REDUCE_MAX RELU RELU6
    RESHAPE RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR RSQRT SELECT_V2 SHAPE SIN SLICE SOFTMAX
    SPACE_TO_BATCH_ND SPACE_TO_DEPTH SPLIT SPLIT_V SQRT SQUARE SQUARED_DIFFERENCE SQUEEZE
    STRIDED_SLICE SUB SUM SVDF TANH TRANSPOSE TRANSPOSE_CONV UNIDIRECTIONAL_SEQUENCE_LSTM UNPACK
    WHILE
"""


class Target(NamedTuple):
    source: str
    builtins: str  # besides those that all have
    customs: str = ""

    def has(self, operator: Operator) -> bool:
        names = self.customs if operator.is_custom else _EVERYWHERE + self.builtins
        return operator.name in names.split()


TARGETS = {
    "tflite-micro": Target(
        "tensorflow/tflite-micro 90b983c (2026-08-20), micro_mutable_op_resolver.h",
        """
        ADD_N ARG_MIN ASSIGN_VARIABLE BATCH_MATMUL BROADCAST_ARGS BROADCAST_TO CALL_ONCE CEIL CUMSUM
        DYNAMIC_UPDATE_SLICE EMBEDDING_LOOKUP GATHER_ND HARD_SWISH IF READ_VARIABLE REDUCE_ALL
        REDUCE_MIN REVERSE_V2 ROUND VAR_HANDLE ZEROS_LIKE
        """,
        """
        CIRCULAR_BUFFER SignalDelay SignalEnergy SignalFftAutoScale SignalFilterBank
        SignalFilterBankLog SignalFilterBankSpectralSubtraction SignalFilterBankSquareRoot
        SignalFramer SignalIrfft SignalOverlapAdd SignalPCAN SignalRfft SignalStacker SignalWindow
        TFLM_DECODE TFLite_Detection_PostProcess ethos-u
        """,
    ),
    "luci": Target(
        "Samsung/ONE 7c5ecc5, compiler/luci-interpreter/pal/linux/KernelsToBuild.lst",
        """
        BATCH_MATMUL BROADCAST_TO CUMSUM GELU GRU HARD_SWISH IF INSTANCE_NORM
        LOCAL_RESPONSE_NORMALIZATION ONE_HOT POW REDUCE_PROD RELU_0_TO_1 REVERSE_V2 RMS_NORM ROPE
        SELECT TILE
        """,
    ),
    "luci-micro": Target(
        "Samsung/ONE 4540b0c (2024-08-26), onert-micro/luci-interpreter/pal/mcu/KernelsToBuild.lst",
        """
        ADD_N ARG_MIN CEIL GATHER_ND REDUCE_PROD ROUND ZEROS_LIKE
        """,
        "BroadcastTo",
    ),
}
_NEVER_HYBRID_IN_MICRO = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "SVDF")


def find_lacks(model: Model, target: str) -> dict[str, list[tuple[int, int]]]:
    """Each operator that `target` lacks, with the (subgraph, operator) places that need it."""
    if target not in TARGETS:
        raise InputError(f"the target is {target!r}, expected one of {', '.join(TARGETS)}")
    places: dict[str, list[tuple[int, int]]] = {}
    for subgraph in model.subgraphs:
        for operator in subgraph.operators:
            lacks = [] if TARGETS[target].has(operator) else [operator.name]
            if target == "tflite-micro":
                lacks += _weights_that_micro_lacks(operator, subgraph)
            for lack in lacks:
                places.setdefault(lack, []).append((subgraph.index, operator.index))
    return places


def _weights_that_micro_lacks(operator: Operator, subgraph: Subgraph) -> Iterator[str]:
    inputs = [subgraph.tensors[index] for index in operator.inputs if index != ABSENT]
    if any(spec.stored and spec.stored.is_appended for spec in inputs):
        yield "weights stored after the flatbuffer"  # it would run on unwritten memory
    if operator.name in _NEVER_HYBRID_IN_MICRO:
        match [spec.type for spec in inputs[:2]]:
            case "float32", weights if weights != "float32":
                yield f"{operator.name} on float32 with {weights} weights"
