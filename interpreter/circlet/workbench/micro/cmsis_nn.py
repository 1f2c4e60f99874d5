"""The working memory of CMSIS-NN's kernels, after its get_buffer_size functions, under GCC."""

from circlet.targets.cmsis_nn import is_pointwise, reverses_filter
from circlet.targets.forms import Form
from circlet.workbench.micro.builds import WORD, align

_CHANNEL_BLOCK = 124  # of the depthwise kernel for MVE


def cmsis_nn_scratch(op: Form, has_mve: bool) -> list[int] | None:
    """None where it is the portable kernel's."""
    match op.name, op[2 if op.name == "TRANSPOSE_CONV" else 0].type:
        case "CONV_2D", "int8":
            sizes = [_convolution(op, has_mve)]
        case "CONV_2D", "int16" if op[2].type != "int32":
            depth = _taps(op) * op[0].shape[3]
            sizes = [8 * align(depth, 8) if has_mve else 4 * depth]
        case "DEPTHWISE_CONV_2D", "int8":
            sizes = [_depthwise(op, has_mve)]
        case "FULLY_CONNECTED", "int8" if is_pointwise(op):
            sizes = [2 * WORD * op.output.shape[-1] * (op[1].scale_count == 1)]
        case "FULLY_CONNECTED", "int8":
            sizes = [0 if has_constant_sums(op) else weight_sums(op, has_mve)]
        case "BATCH_MATMUL", "int8":
            sizes = [WORD * op.output.shape[-1] * has_mve]
        case "AVERAGE_POOL_2D", "int8" | "int16":
            sizes = [0 if has_mve else WORD * op[0].shape[3]]
        case "UNIDIRECTIONAL_SEQUENCE_LSTM", "int8" | "int16":
            sizes = [2 * op[18].size] * 3
        case "TRANSPOSE_CONV", "int8":
            return _transpose_conv(op, has_mve)  # which asks even for an empty buffer
        case _:
            return None
    return list(filter(None, sizes))


def weight_sums(op: Form, has_mve: bool) -> int:
    """The bytes in which an int8 FULLY_CONNECTED has the sum of each row of its weights."""
    has_sums = has_mve and op[0].type == op[1].type == "int8" and not is_pointwise(op)
    return WORD * op.output.shape[-1] * has_sums


def has_constant_sums(op: Form) -> bool:
    return op[1].is_constant and (not op[2] or op[2].is_constant)


def _taps(op: Form) -> int:
    return op[1].shape[1] * op[1].shape[2]


def _is_dilated(op: Form) -> bool:
    return bool(op.option("dilation_h_factor", 1) * op.option("dilation_w_factor", 1) != 1)


def _columns(depth: int, has_mve: bool) -> int:
    """Four windows of bytes, or two widened to 16 bits."""
    return 4 * align(depth, 16 if has_mve else 4)


def _convolution(op: Form, has_mve: bool) -> int:
    _, height, _, channels = op[0].shape
    is_whole = channels == op[1].shape[3]
    if is_whole and _taps(op) == 1 and not _is_dilated(op):
        return 0
    is_row = height == op[1].shape[1] == op.option("dilation_w_factor", 1) == 1
    if has_mve and is_whole and is_row and op.option("stride_w") * channels % 4 == 0:
        return _row_ends(op) or _columns(_taps(op) * channels, has_mve)
    return _columns(_taps(op) * channels, has_mve)


def _row_ends(op: Form) -> int:
    """A single row is copied only where it is padded. 0 if the padded ends overlap."""
    (*_, size, channels), taps, count = op[0].shape, op[1].shape[2], op.output.shape[2]
    stride, before = int(op.option("stride_w")), op.padding(2, op[0])
    total = (count - 1) * stride + taps - size
    odd = total % 2 * (-1 if total < 0 else 1)  # as C's remainder
    left, right = (max(1, -(-pad // stride)) if pad else 0 for pad in (before, before + odd))
    if left + right > count:
        return 0
    return channels * max(taps + before, taps - 1 + (right if odd else before))


def _depthwise(op: Form, has_mve: bool) -> int:
    batch, *_, channels = op[0].shape
    if has_mve and op[1].type == "int8" and channels == 1 < op.output.shape[3]:
        # It runs as a convolution, on a transposed copy of the filter.
        is_point = _taps(op) == 1 and not _is_dilated(op)
        return op[1].size + (0 if is_point else _columns(_taps(op), has_mve))
    if channels != op.output.shape[3] or batch != 1 or _is_dilated(op):
        return 0
    if has_mve:
        return 4 * _CHANNEL_BLOCK * _taps(op)
    has_own_kernel = op[1].type == "int8" and op[1].shape[1:3] == (3, 3)
    return 0 if has_own_kernel else 2 * channels * _taps(op)


def _transpose_conv(op: Form, has_mve: bool) -> list[int]:
    if reverses_filter(op):
        return [_columns(_taps(op) * op[2].shape[3], has_mve), op[1].size]
    down, across = op.option("stride_h"), op.option("stride_w")
    row = (op[2].shape[2] - 1) * across + max(op[1].shape[2], down)  # `down`, as upstream has it
    return [WORD * row * op.output.shape[3] * max(op[1].shape[1], down), 0]
