"""What each operator keeps in the arena's tail, in bytes.

The constants are sizeof() of upstream's structs under Arm's 32-bit embedded ABI, whose enums are
short, with TF_LITE_STATIC_MEMORY and KERNELS_OPTIMIZED_FOR_SPEED.
"""

from math import prod

from circlet.targets.forms import Form, Operand
from circlet.targets.tflite_micro.tensors import RESHAPERS
from circlet.workbench.micro.builds import WORD, Build, align
from circlet.workbench.micro.cmsis_nn import has_constant_sums, weight_sums
from circlet.workbench.micro.tensors import size_in_bytes, width

EVAL_TENSOR = 12
# Its parsed options, and the struct of its portable kernel and of CMSIS-NN's. Others have none.
_STRUCTS = {
    name: sizes
    for names, sizes in {
        "ABS RSQRT RELU PRELU": (0, 28, 28),
        "ADD": (2, 60, 60),
        "ARG_MAX ARG_MIN SHAPE": (1, 0, 0),
        "AVERAGE_POOL_2D MAX_POOL_2D": (40, 32, 36),
        "BATCH_MATMUL": (3, 16, 36),
        "CALL_ONCE": (4, 8, 8),
        "CAST CUMSUM RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR": (2, 0, 0),
        "CONCATENATION": (8, 24, 24),
        "CONV_2D DEPTHWISE_CONV_2D": (28, 56, 60),
        "DEPTH_TO_SPACE SPACE_TO_DEPTH SPLIT SPLIT_V": (4, 0, 0),
        "DEQUANTIZE QUANTIZE": (0, 32, 32),
        "DIV": (1, 28, 28),
        "ELU": (0, 256, 256),
        "EMBEDDING_LOOKUP RELU6 CIRCULAR_BUFFER": (0, 8, 8),
        "EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL NOT_EQUAL": (0, 32, 32),
        "FULLY_CONNECTED": (5, 48, 72),
        "GATHER PACK UNPACK": (8, 0, 0),
        "HARD_SWISH": (0, 20, 20),
        "IF WHILE": (8, 8, 8),
        "L2_NORMALIZATION": (1, 4, 4),
        "L2_POOL_2D": (40, 0, 0),
        "LEAKY_RELU": (4, 24, 24),
        "LOGISTIC TANH": (0, 16, 16),
        "MEAN REDUCE_ALL REDUCE_MAX REDUCE_MIN SUM": (1, 44, 44),
        "MIRROR_PAD": (1, 20, 20),
        "MUL": (1, 36, 36),
        "PAD PADV2": (0, 56, 56),
        "RESHAPE SQUEEZE": (36, 0, 0),
        "SELECT_V2": (0, 1, 1),
        "SOFTMAX": (4, 56, 64),
        "SPACE_TO_BATCH_ND SignalPCAN": (0, 4, 4),
        "SQUARED_DIFFERENCE": (0, 112, 112),
        "STRIDED_SLICE": (24, 84, 84),
        "SUB": (2, 52, 52),
        "SVDF": (8, 36, 40),
        "TRANSPOSE_CONV": (16, 72, 76),
        "UNIDIRECTIONAL_SEQUENCE_LSTM": (16, 688, 912),
        "VAR_HANDLE": (8, 4, 4),
        "SignalDelay": (0, 20, 20),
        "SignalEnergy SignalFilterBankLog SignalWindow": (0, 8, 8),
        "SignalFilterBank SignalStacker": (0, 36, 36),
        "SignalFilterBankSpectralSubtraction": (0, 44, 44),
        "SignalFramer": (0, 28, 28),
        "SignalIrfft SignalOverlapAdd": (0, 24, 24),
        "SignalRfft": (0, 32, 32),
        "TFLite_Detection_PostProcess": (0, 112, 112),
    }.items()
    for name in names.split()
}
_INT8_STRUCTS = {"ADD_N": 40, "CUMSUM": 36, "LOG_SOFTMAX": 28}
_SOFTMAX_TABLE = 2 * 513
_FFT_STRUCTS = 276


def options_size(op: Form) -> int:
    return _STRUCTS.get(op.name, (0,))[0]


def struct_size(op: Form, build: Build) -> int:
    size = _STRUCTS.get(op.name, (0, 0, 0))[1 + build.has_cmsis_nn]
    return _INT8_STRUCTS.get(op.name, size) if op[0].type == "int8" else size


def array_sizes(op: Form, build: Build) -> list[int]:
    """What it allocates besides its struct."""
    copies_shape = op.name in (*RESHAPERS, "BATCH_MATMUL")
    shape = WORD * (len(op.output.spec.shape) + 1) * copies_shape
    return [shape, *_arrays(op, build), _signal_state(op)]


def _arrays(op: Form, build: Build) -> list[int]:
    is_quantized = op.output.type != "float32"
    match op.name:
        case "CONV_2D" | "DEPTHWISE_CONV_2D" if is_quantized or not build.has_cmsis_nn:
            return [WORD * op.output.shape[3]] * 2  # multipliers and shifts
        case "TRANSPOSE_CONV":
            return [WORD * op.output.shape[3]] * 2
        case "FULLY_CONNECTED":
            channels = op[1].scale_count * (is_quantized and op[1].scale_count > 1)
            keeps_sums = build.has_cmsis_nn and has_constant_sums(op)
            return [WORD * channels] * 2 + [weight_sums(op, build.has_mve) * keeps_sums]
        case "BATCH_MATMUL":
            turned = [op[0]] * op.option("adjoint_lhs") + [op[1]] * (not op.option("adjoint_rhs"))
            return [28 * is_quantized, *(size for each in turned for size in _copy(each))]
        case "SOFTMAX" if op[0].type == "int16":
            return [_SOFTMAX_TABLE] * 2
        case "SVDF" if is_quantized and build.has_cmsis_nn and build.has_mve:
            return [WORD * op[1].shape[0]]
        case "UNIDIRECTIONAL_SEQUENCE_LSTM" if is_quantized and build.has_cmsis_nn:
            return [4 * width(op[0]) * op[18].shape[1]] * 8  # the sums of each matrix's rows
    return []


def _copy(tensor: Operand) -> list[int]:
    return [EVAL_TENSOR, WORD * (tensor.rank + 1), size_in_bytes(tensor)]


def _signal_state(op: Form) -> int:
    def number(name: str) -> int:
        return int(op.option(name, None))

    match op.name:
        case "SignalDelay":
            return _rings(prod(op[0].shape[:-1]), op[0].shape[-1] + number("delay_length"))
        case "SignalFramer":
            return _rings(prod(op[0].shape[:-1]), align(number("frame_size"), number("frame_step")))
        case "SignalStacker":
            frames = number("stacker_left_context") + number("stacker_right_context") + 1
            return _ring(number("num_channels") * frames)
        case "SignalOverlapAdd":
            streams = prod(op[0].shape[:-2])
            return align(WORD * streams) + streams * align(op[0].shape[-1] * width(op[0]))
        case "SignalFilterBank":
            return align(8 * (number("num_channels") + 1))
        case "SignalFilterBankSpectralSubtraction":
            return align(WORD * number("num_channels"))
        case "SignalRfft" | "SignalIrfft":  # complex twiddles and a buffer
            half = number("fft_length") // 2
            return align(_FFT_STRUCTS + 2 * width(op[0]) * (half + half * 3 // 2))
    return 0


def _ring(samples: int) -> int:
    """It holds each int16 twice."""
    return align(24 + 4 * samples)


def _rings(count: int, samples: int) -> int:
    return 2 * align(WORD * count) + count * _ring(samples)
